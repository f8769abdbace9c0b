name: sdk-test
spouts:
  in: {uses: generate}
bolts:
  basic: {module: basic.wasm, build: {lang: zig, dir: basic}, inputs: [{from: in}]}
  rich: {module: rich.wasm, build: {lang: zig, dir: rich}, inputs: [{from: in}]}
  hook: {module: hook.wasm, build: {lang: zig, dir: hook}, inputs: [{from: in}]}
  state: {module: state.wasm, build: {lang: zig, dir: state}, inputs: [{from: in, grouping: fields, fields: [n]}]}
