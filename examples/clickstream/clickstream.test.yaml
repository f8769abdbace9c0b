cases:
  - name: counts people's views of a page, once its minute has passed
    steps:
      - input:
          - {at: "2026-01-31T09:00:05Z", url: "https://shop.example/docs/?ref=mail", agent: Firefox}
          - {at: "2026-01-31T09:00:50Z", url: "https://shop.example/docs", agent: Safari}
          - {at: "2026-01-31T09:00:55Z", url: "https://shop.example/docs", agent: ExampleBot}
        receives: {store: []}
      - input: [{at: "2026-01-31T09:01:10Z", url: "https://shop.example", agent: Firefox}]
        receives:
          store: [{window_start: "2026-01-31T09:00:00Z", window_end: "2026-01-31T09:01:00Z", page: /docs, views: 2}]

  - name: rejects an address that cannot be read
    component: enrich
    input: [{url: "https://shop.example/%zz"}]
    fails: [{input: 1, cause: reject}]
