cases:
  - name: adds the name, and sends the token
    component: lookup
    config: {token: sesame}
    http:
      - url: http://127.0.0.1:8099/name?user=ada%20%26%20co
        request_headers: {Authorization: Bearer sesame}
        body: Ada Lovelace
    input: [{order: 1, user: ada & co}]
    emits: [{order: 1, user: ada & co, name: Ada Lovelace}]

  - name: rejects only an order whose user is unknown
    component: lookup
    http:
      - {url: "http://127.0.0.1:8099/name?user=ada", error: connection refused}
      - {url: "http://127.0.0.1:8099/name?user=alan", status: 503}
      - {url: "http://127.0.0.1:8099/name?user=grace", status: 401}
      - {url: "http://127.0.0.1:8099/name?user=nobody", status: 404}
    input: [{user: ada}, {user: alan}, {user: grace}, {user: nobody}]
    fails:
      - {input: 1, cause: unavailable}
      - {input: 2, cause: unavailable}
      - {input: 3, cause: unavailable}
      - {input: 4, cause: reject}

  - name: delivers an order once the API is back
    http:
      - {url: "http://127.0.0.1:8099/name?user=ada", status: 503, times: 2}
      - {url: "http://127.0.0.1:8099/name?user=ada", body: Ada Lovelace}
    input: [{order: 1, user: ada}]
    receives:
      out: [{order: 1, user: ada, name: Ada Lovelace}]
