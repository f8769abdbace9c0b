version: "2"

run:
  build-tags: [shareddata, toolchains]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  exclusions:
    presets: [std-error-handling]
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: '^testing\.\w+\.Skip', msg: "give the test a build tag, so that it never passes unseen"}
    depguard:
      # Imports point down the layout in docs/design.md, never up.
      rules:
        leaves:
          files: ["**/internal/tuple/**", "**/internal/component/**", "**/internal/topology/**", "**/internal/measure/**"]
          list-mode: lax
          allow:
            - github.com/shamal-stream/shamal/internal/tuple
            - github.com/shamal-stream/shamal/internal/component
            - github.com/shamal-stream/shamal/internal/topology
          deny:
            - {pkg: github.com/shamal-stream/shamal, desc: a leaf imports only other leaves}
        walls:
          files: ["**/internal/grant/**", "**/internal/wall/**"]
          deny:
            - {pkg: github.com/shamal-stream/shamal, desc: grants and the wall stand alone}
        acker:
          files: ["**/acker/**", "!$test"]
          deny:
            - {pkg: github.com/shamal-stream/shamal, desc: the ledger stands alone}
            - {pkg: time, desc: the ledger has no clock}
            - {pkg: sync, desc: the ledger has no goroutines}
            - {pkg: os, desc: the ledger does no I/O}
            - {pkg: net, desc: the ledger does no I/O}
        transport:
          files: ["**/transport/**"]
          deny:
            - {pkg: github.com/shamal-stream/shamal/engine, desc: transport knows nothing of topologies}
            - {pkg: github.com/shamal-stream/shamal/internal, desc: transport knows nothing of topologies}
            - {pkg: github.com/shamal-stream/shamal/wasmhost, desc: transport knows no WASM}
        engine:
          files: ["**/engine/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/shamal-stream/shamal/acker
            - github.com/shamal-stream/shamal/engine
            - github.com/shamal-stream/shamal/internal/measure
            - github.com/shamal-stream/shamal/internal/component
            - github.com/shamal-stream/shamal/internal/slack
            - github.com/shamal-stream/shamal/internal/topology
            - github.com/shamal-stream/shamal/internal/tuple
          deny:
            - {pkg: github.com/shamal-stream/shamal, desc: the engine declares what it needs and internal/worker plugs it in}
            - {pkg: github.com/tetratelabs/wazero, desc: the engine knows no WASM}
            - {pkg: net, desc: the engine knows no sockets}
        wasmhost:
          files: ["**/wasmhost/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/shamal-stream/shamal/internal/component
            - github.com/shamal-stream/shamal/internal/tuple
            - github.com/shamal-stream/shamal/wasmhost
          deny:
            - {pkg: github.com/shamal-stream/shamal, desc: wasmhost implements Spout and Bolt and knows no more}
        scheduler:
          files: ["**/internal/scheduler/**", "!$test"]
          deny:
            - {pkg: github.com/shamal-stream/shamal, desc: the scheduler is a pure function}
            - {pkg: time, desc: the scheduler has no clock}
            - {pkg: os, desc: the scheduler does no I/O}
        workers:
          files: ["**/internal/worker/**", "**/internal/supervisor/**", "**/internal/control/**"]
          deny:
            - {pkg: github.com/shamal-stream/shamal/internal/cluster, desc: run and the cluster share this code}
            - {pkg: github.com/shamal-stream/shamal/internal/blobs, desc: run and the cluster share this code}
        etcd:
          files: ["!**/internal/cluster/**", "!$test"]
          deny:
            - {pkg: go.etcd.io, desc: only internal/cluster knows the keys}
        nimbus:
          files: ["**/internal/nimbus/**", "**/internal/leader/**", "!$test"]
          deny:
            - {pkg: github.com/shamal-stream/shamal/wasmhost, desc: nimbus never compiles or runs a module in its own process}
            - {pkg: github.com/shamal-stream/shamal/internal/catalog, desc: nimbus never compiles or runs a module in its own process}
        guest-sdk:
          files: ["**/guest-sdk/**", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/shamal-stream/shamal/guest-sdk]

formatters:
  enable: [gofmt]
