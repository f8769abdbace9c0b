cases:
  - name: constructors run, and the rest leaves out what was put
    component: basic
    input: [{a: [1, {b: 2}], op: stamp, z: text}]
    emits: [{op: 42, a: [1, {b: 2}], z: text}]
  - name: an integer is any whole number that fits
    component: basic
    input: [{op: int, n: 5.0}, {op: int, n: 5.5}, {op: int, n: 9223372036854775808}, {op: int, m: 1}]
    emits: [{n: 5}]
    fails:
      - {input: 2, cause: reject, reason: 'field "n" has a float in place of a whole number'}
      - {input: 3, cause: reject, reason: fits int64}
      - {input: 4, cause: reject, reason: 'field "n" is missing (found: op, m)'}
  - name: a draft that was not sent does not reach the next tuple
    component: basic
    input: [{op: half}, {op: int, n: 1}]
    emits: [{n: 1}]
  - name: mistakes stop the instance and say what they were
    component: basic
    input: [{op: assert, n: 0}, {op: recurse}, {op: keep}, {op: stale}, {op: stream}, {op: open}, {op: config}]
    fails:
      - {input: 1, cause: error, reason: 'assertion failed: shamal_get_int(in, "n") > 0'}
      - {input: 2, cause: error, reason: out of bounds}
      - {input: 4, cause: error, reason: read after it was settled}
      - {input: 5, cause: error, reason: '"erors", but the component declares: default, errors'}
      - {input: 6, cause: error, reason: call shamal_end}
      - {input: 7, cause: error, reason: 'config field "size" is missing'}
  - name: a kept tuple can be read until the function that acks it returns, and no later
    component: rich
    input: [{n: 1}, {n: 2, again: true}, {n: 3}]
    emits: [{sum: 3}, {first: 1}]
    fails: [{input: 3, reason: read after it was settled}]
  - name: a bad field does not lose the tuples that were to be acked with it
    component: rich
    input: [{n: 1}, {n: two}]
    emits: []
    fails: [{input: 1, cause: unavailable}, {input: 2, cause: reject, reason: '"n"'}]
  - name: a bad field in a kept tuple is charged to that tuple
    component: rich
    input: [{n: one}, {n: 2}]
    emits: []
    fails: [{input: 1, cause: reject, reason: '"n"'}, {input: 2, reason: read each field in execute first}]
  - name: a rich bolt cannot forget its anchors
    component: rich
    input: [{n: 1}, {n: 2, forget: true}]
    fails: [{input: 1, cause: lost}, {input: 2, reason: shamal_anchor or shamal_untracked}]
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
  - name: a hook cannot emit or ack
    component: hook
    input: [{op: none}, {op: emit}, {op: ack}]
    emits: [{op: none}]
    fails: [{input: 2, reason: cannot emit in request}, {input: 3, reason: cannot ack in request}]
  - name: each field of a draft is saved as a cell, and a value outlives later reads
    component: state
    input:
      - {n: x, op: save, cells: {a: [1, {c: 2}], b: text}}
      - {n: y, op: add}
      - {n: x, op: read}
      - {n: y, op: read}
    emits: [{a: [1, {c: 2}], b: text}, {a: 1.5}]
  - name: a rich bolt's fail undoes its writes
    component: state
    input: [{n: x, op: add}, {n: x, op: refuse, cells: {a: 7, b: 8}}, {n: x, op: read}]
    emits: [{a: 1.5}]
    fails: [{input: 2, cause: reject, reason: refused}]
  - name: a mistyped cell rejects the input, and is not written over
    component: state
    input: [{n: x, op: save, cells: {a: text}}, {n: x, op: add}, {n: x, op: read}]
    emits: [{a: text}]
    fails: [{input: 2, cause: reject, reason: 'state field "a" has a string in place of a number'}]
  - name: a hook has no state
    component: state
    input: [{n: x, op: early}]
    fails: [{input: 1, reason: cannot use state in request}]
