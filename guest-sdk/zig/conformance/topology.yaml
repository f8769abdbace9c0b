# For `shamal build` alone: `shamal conformance` drives the modules.
name: conformance
spouts:
  spout: {module: spout.wasm, build: {lang: zig, dir: spout}, config: {count: 0}}
bolts:
  basic: {module: basic.wasm, build: {lang: zig, dir: basic}, inputs: [{from: spout}]}
  rich: {module: rich.wasm, build: {lang: zig, dir: rich}, inputs: [{from: spout}]}
  http: {module: http.wasm, build: {lang: zig, dir: http}, inputs: [{from: spout}]}
  state: {module: state.wasm, build: {lang: zig, dir: state}, inputs: [{from: spout, grouping: fields, fields: [key]}]}
