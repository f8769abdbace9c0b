# For `shamal build` alone: `shamal conformance` drives the modules.
name: conformance
spouts:
  spout: {module: spout.wasm, build: {lang: c, dir: spout}, config: {count: 0}}
bolts:
  basic: {module: basic.wasm, build: {lang: c, dir: basic}, inputs: [{from: spout}]}
  rich: {module: rich.wasm, build: {lang: c, dir: rich}, inputs: [{from: spout}]}
  http: {module: http.wasm, build: {lang: c, dir: http}, inputs: [{from: spout}]}
  state: {module: state.wasm, build: {lang: c, dir: state}, inputs: [{from: spout, grouping: fields, fields: [key]}]}
