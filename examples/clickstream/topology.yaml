name: clickstream
workers: 2

spouts:
  clicks:
    uses: kafka
    parallelism: 2
    config: {brokers: "localhost:9092", topics: clicks}
    time: {field: at, lag: 10s}

bolts:
  enrich:
    module: enrich.wasm
    build: {lang: go, dir: enrich}
    parallelism: 2
    inputs: [{from: clicks}]
  humans:
    module: humans.wasm
    build: {lang: go, dir: humans}
    parallelism: 2
    inputs: [{from: enrich}]
  per_minute:
    uses: window
    parallelism: 2
    config: {size: 1m, aggregate: {views: count}}
    inputs: [{from: humans, grouping: fields, fields: [page]}]
  store:
    uses: postgres
    config:
      url: ${secret:DATABASE_URL}
      table: page_views
      columns: {page: page, minute: window_start, views: views}
      key: [page, minute]
    inputs: [{from: per_minute}]
