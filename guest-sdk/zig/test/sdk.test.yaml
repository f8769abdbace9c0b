cases:
  - name: structs nest, and take defaults and nulls
    component: basic
    input: [{op: order, id: 1.0, extra: [1, {}], size: large, note: hi, parts: [{id: 2}]}]
    emits: [{id: 1, size: large, note: hi, parts: [{id: 2, size: small, note: null, parts: []}]}]
  - name: a bad field is named at any depth
    component: basic
    input: [{op: order, id: 256}, {op: order, id: 1, size: huge}, {op: order, id: 1, parts: [{ID: 2}]}, {op: order, id: 1, parts: [3]}]
    fails:
      - {input: 1, cause: reject, reason: 'field "id" has an integer in place of a whole number that fits u8'}
      - {input: 2, cause: reject, reason: 'field "size" is not one of small, large'}
      - {input: 3, cause: reject, reason: 'field "id" is missing (found: ID)'}
      - {input: 4, cause: reject, reason: 'field "parts" has an integer in place of a map'}
  - name: with replaces fields and keeps the others
    component: basic
    input: [{a: [1, {b: 2}], op: with, z: text}]
    emits: [{op: 42, a: [1, {b: 2}], z: text}]
  - name: literals can be emitted
    component: basic
    input: [{op: literals}]
    emits: [{list: [-1, 2.5, x, null], array: [-300, 300], a_name_of_more_than_31_characters: true}]
  - name: a bad field that is caught leaves no mark
    component: basic
    input: [{op: caught}, {op: caught, fail: true}]
    emits: [{n: 0}]
    fails: [{input: 2, cause: error, reason: OutOfLuck}]
  - name: mistakes stop the instance and say what they were
    component: basic
    input: [{op: add, n: 255}, {op: keep}, {op: stale}, {op: stream}, {op: config}]
    fails:
      - {input: 1, cause: error, reason: integer overflow}
      - {input: 3, cause: error, reason: read after it was settled}
      - {input: 4, cause: error, reason: '"erors", but the component declares: default, errors'}
      - {input: 5, cause: error, reason: 'config field "size" is missing'}
  - name: what is read from a kept tuple lasts until the function that acks it returns, and no later
    component: rich
    input: [{n: 1, tags: [a, b]}, {n: 2, tags: [c, d], again: true}, {n: 3}]
    emits: [{sum: 3}, {tags: [a, b]}]
    fails: [{input: 3, reason: read after it was settled}]
  - name: a bad field rejects the tuple in execute, and no other
    component: rich
    input: [{n: 1}, {n: two}]
    holds: [1]
    fails: [{input: 2, cause: reject, reason: '"n"'}]
  - name: a bad field in a kept tuple is charged to that tuple
    component: rich
    input: [{n: one}, {n: 2}]
    fails: [{input: 1, cause: reject, reason: '"n"'}, {input: 2, cause: error}]
  - name: a rich bolt does not get a tuple whose hook or request failed
    component: hook
    input: [{op: none}, {op: send, url: no scheme}, {op: send, url: 1}, {op: ask}, {op: none}]
    emits: [{op: none}, {op: none}]
    fails:
      - {input: 2, cause: reject, reason: URL}
      - {input: 3, cause: reject, reason: 'field "url" has an integer'}
      - {input: 4, cause: error, reason: gave no request}
  - name: a cancelled request can be cancelled again, but not waited for
    component: hook
    input: [{op: cancel}]
    fails: [{input: 1, cause: error, reason: was cancelled}]
  - name: a cell is read as a struct that outlives later reads, and a rich bolt's fail undoes its writes
    component: state
    input:
      - {n: x, op: save, visit: {page: home, times: [1, 2]}}
      - {n: x, op: refuse}
      - {n: x, op: read}
      - {n: y, op: read}
    call: finish
    emits:
      - {visit: {page: home, times: [1, 2]}, note: a later read}
      - {visit: null, note: null}
      - {n: x, note: a later read}
    fails: [{input: 2, cause: error, reason: Refused}]
  - name: a mistyped cell rejects the input
    component: state
    input: [{n: x, op: save, visit: 5}, {n: x, op: read}]
    fails: [{input: 2, cause: reject, reason: 'state field "visit" has an integer in place of a map'}]
