name: cases
message_timeout: 1h
max_attempts: 3
spouts:
  lines: {uses: file, config: {path: absent.txt}}
  more: {uses: generate}
  hours: {module: guest.wasm, args: [count], limits: {timeout: 2s}}
  script: {module: command.wasm, args: [script, "{\"n\":7}\nnot json\n", sleep 3000, count 100000]}
bolts:
  split:
    module: guest.wasm
    args: [obey]
    config: {a: 1, b: 2}
    mounts: {/data: .}
    limits: {memory: 64MiB, timeout: 2s}
    inputs: [{from: lines}]
  both:
    module: guest.wasm
    args: [obey]
    inputs: [{from: more}, {from: split, stream: other}]
  sum:
    module: guest.wasm
    args: [sum]
    tick: 1ms
    inputs: [{from: hours}, {from: both}]
  echo: {module: command.wasm, args: [obey], inputs: [{from: script}]}
  out: {uses: stdout, parallelism: 2, inputs: [{from: split}, {from: sum}]}
  saved: {uses: file, config: {path: saved.jsonl}, inputs: [{from: split, grouping: all}]}
