name: transform
worker_memory: 512MiB

spouts:
  orders:
    uses: file
    config: {path: orders.jsonl, format: jsonl}

bolts:
  total:
    module: total.wasm
    build: {lang: go, dir: total}
    inputs: [{from: orders}]
  out:
    uses: stdout
    inputs: [{from: total}]
