# `shamal build` makes the guests of docs/conformance.md from this.
name: conformance
spouts:
  spout:
    module: spout.wasm
    build: {lang: assemblyscript, dir: spout}
    config: {count: 0}
bolts:
  basic:
    module: basic.wasm
    build: {lang: assemblyscript, dir: basic}
    inputs: [{from: spout}]
  rich:
    module: rich.wasm
    build: {lang: assemblyscript, dir: rich}
    inputs: [{from: spout}]
  http:
    module: http.wasm
    build: {lang: assemblyscript, dir: http}
    inputs: [{from: spout}]
  state:
    module: state.wasm
    build: {lang: assemblyscript, dir: state}
    inputs: [{from: spout, grouping: fields, fields: [key]}]
