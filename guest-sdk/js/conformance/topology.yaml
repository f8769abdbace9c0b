# For `shamal build` alone: `shamal conformance` drives the modules.
name: conformance
spouts:
  spout:
    {
      module: spout.wasm,
      build: { lang: js, dir: spout },
      config: { count: 0 },
    }
bolts:
  basic:
    {
      module: basic.wasm,
      build: { lang: js, dir: basic },
      inputs: [{ from: spout }],
    }
  rich:
    {
      module: rich.wasm,
      build: { lang: js, dir: rich },
      inputs: [{ from: spout }],
    }
  http:
    {
      module: http.wasm,
      build: { lang: js, dir: http },
      inputs: [{ from: spout }],
    }
  state:
    {
      module: state.wasm,
      build: { lang: js, dir: state },
      inputs: [{ from: spout, grouping: fields, fields: [key] }],
    }
