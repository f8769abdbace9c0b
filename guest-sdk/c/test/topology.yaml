name: sdk-test
spouts:
  in: {uses: generate}
bolts:
  basic: {module: basic.wasm, build: {lang: c, dir: basic}, inputs: [{from: in}]}
  rich: {module: rich.wasm, build: {lang: c, dir: rich}, inputs: [{from: in}]}
  hook: {module: hook.wasm, build: {lang: c, dir: hook}, inputs: [{from: in}]}
  state: {module: state.wasm, build: {lang: c, dir: state}, inputs: [{from: in, grouping: fields, fields: [n]}]}
