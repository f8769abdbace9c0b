name: polyglot
workers: 2

spouts:
  visits:
    uses: file
    config: {path: input.jsonl, format: jsonl}

bolts:
  go:
    module: go.wasm
    build: {lang: go, dir: go}
    inputs: [{from: visits}]
  rust:
    module: rust.wasm
    build: {lang: rust, dir: rust}
    inputs: [{from: go}]
  c:
    module: c.wasm
    build: {lang: c, dir: c}
    inputs: [{from: rust}]
  zig:
    module: zig.wasm
    build: {lang: zig, dir: zig}
    inputs: [{from: c}]
  assemblyscript:
    module: assemblyscript.wasm
    build: {lang: assemblyscript, dir: assemblyscript}
    inputs: [{from: zig}]
  js:
    module: js.wasm
    build: {lang: js, dir: js}
    inputs: [{from: assemblyscript}]
  stdio:
    module: stdio.wasm
    build: {lang: go, dir: stdio} # it imports no SDK, so it is built as a plain program
    inputs: [{from: js}]
  out:
    uses: stdout
    inputs: [{from: stdio}]
