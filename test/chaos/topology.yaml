# What runs under the faults. It is copied to the run's directory, where its paths start.
name: chaos
workers: 3
worker_memory: 256MiB
message_timeout: 10s
checkpoint_interval: 100ms
# So that the supervisors' bounded stores of traces are full before a soak is measured.
trace_rate: 100

spouts:
  in:
    uses: file
    config: {path: input.jsonl, format: jsonl, follow: true}
    time: {field: at, unit: ms, lag: 1s}

bolts:
  screen:
    module: screen.wasm
    parallelism: 2
    inputs: [{from: in}]
  tally:
    module: tally.wasm
    parallelism: 3
    inputs: [{from: screen, grouping: fields, fields: [key]}]
  sink:
    uses: file
    config: {path: disks/output/sink.jsonl}
    parallelism: 2
    inputs: [{from: tally}]
  window:
    uses: window
    config: {size: 2s, aggregate: {count: count, tuples: collect}}
    parallelism: 2
    inputs: [{from: screen, grouping: fields, fields: [key]}]
  windows:
    uses: file
    config: {path: disks/output/windows.jsonl}
    inputs: [{from: window}]
