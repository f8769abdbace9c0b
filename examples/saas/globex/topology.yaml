name: transform
worker_memory: 512MiB

spouts:
  signups:
    uses: file
    config: {path: signups.jsonl, format: jsonl}

bolts:
  mask:
    module: mask.wasm
    build: {lang: rust, dir: mask}
    inputs: [{from: signups}]
  out:
    uses: stdout
    inputs: [{from: mask}]
