# `shamal build` makes the guests of docs/conformance.md from this file.
name: conformance-rust
spouts:
  spout:
    module: spout.wasm
    build: {lang: rust, dir: spout}
    config: {count: 0}
bolts:
  basic:
    module: basic.wasm
    build: {lang: rust, dir: basic}
    inputs: [{from: spout}]
  rich:
    module: rich.wasm
    build: {lang: rust, dir: rich}
    inputs: [{from: spout}]
  http:
    module: http.wasm
    build: {lang: rust, dir: http}
    inputs: [{from: spout}]
  state:
    module: state.wasm
    build: {lang: rust, dir: state}
    inputs: [{from: spout, grouping: fields, fields: [key]}]
