# `shamal build` makes the guests of docs/conformance.md from this file.
name: conformance-go
spouts:
  spout:
    module: spout.wasm
    build: {lang: go, dir: spout}
    config: {count: 0}
bolts:
  basic:
    module: basic.wasm
    build: {lang: go, dir: basic}
    inputs: [{from: spout}]
  rich:
    module: rich.wasm
    build: {lang: go, dir: rich}
    inputs: [{from: spout}]
  http:
    module: http.wasm
    build: {lang: go, dir: http}
    inputs: [{from: spout}]
  state:
    module: state.wasm
    build: {lang: go, dir: state}
    inputs: [{from: spout, grouping: global}]
