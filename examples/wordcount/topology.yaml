name: wordcount
workers: 2
worker_memory: 2GiB

spouts:
  lines:
    module: lines.wasm
    build: {lang: go, dir: lines}
    mounts: {/input: ../../docs}
    config: {path: "*.md"} # a name or a glob within /input

bolts:
  split:
    module: split.wasm
    build: {lang: go, dir: split}
    parallelism: 3
    tasks: 6
    inputs:
      - {from: lines}
  count:
    module: count.wasm
    build: {lang: go, dir: count}
    parallelism: 2
    limits: {memory: 1GiB} # it keeps every distinct word
    inputs:
      - {from: split, grouping: fields, fields: [word]}
  top:
    module: top.wasm
    build: {lang: go, dir: top}
    config: {limit: 10} # 0 for every word
    inputs:
      - {from: count, grouping: global}
  out:
    uses: stdout
    inputs:
      - {from: top}
