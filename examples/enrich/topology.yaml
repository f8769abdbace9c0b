name: enrich

spouts:
  orders:
    uses: file
    config: {path: orders.jsonl, format: jsonl}

bolts:
  lookup:
    module: lookup.wasm
    build: {lang: go, dir: lookup}
    config:
      api: http://127.0.0.1:8099
      token: ${secret:API_TOKEN}
    inputs: [{from: orders}]
  out:
    uses: stdout
    inputs: [{from: lookup}]
