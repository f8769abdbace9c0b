name: replay

spouts:
  A:
    module: source.wasm
    build: {lang: go, dir: source}

bolts:
  B:
    module: step.wasm
    build: {lang: go, dir: step}
    inputs: [{from: A}]
  C:
    module: step.wasm
    build: {lang: go, dir: step}
    config: {fail_first: true}
    inputs: [{from: B}]
  D:
    module: step.wasm
    build: {lang: go, dir: step}
    config: {last: true}
    inputs: [{from: C}]
