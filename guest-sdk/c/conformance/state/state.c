#include "../guest.h"

static void report(shamal_value keyed, shamal_str cell) {
    shamal_value value;
    shamal_put_value("key", shamal_get(keyed, "key"));
    if (shamal_state_get_named(cell, &value)) shamal_put_value("value", value);
    shamal_emit();
}

static void execute(shamal_tuple in) {
    shamal_str op = shamal_get_string(in, "op"), cell = shamal_get_string(in, "cell");
    if (shamal_equals(op, "get")) {
        report(in, cell);
    } else if (shamal_equals(op, "delete")) {
        shamal_state_delete_named(cell);
    } else if (shamal_equals(op, "count")) {
        shamal_value count;
        shamal_put_int("value", shamal_state_get_named(cell, &count) ? shamal_as_int(count) + 1 : 1);
        shamal_state_save_named(cell, 0);
        report(in, cell);
    } else {
        shamal_put_value("value", shamal_get(in, "value"));
        shamal_state_save_named(cell, shamal_equals(op, "expiring") ? shamal_get_int(in, "ttl_ms") : 0);
    }
    if (shamal_equals(op, "fail")) {
        shamal_str why = shamal_get_string(in, "why");
        shamal_fail(in, SHAMAL_ERROR, "%.*s", SHAMAL_FMT(why));
    }
}

static void walk(void) {
    shamal_value key;
    shamal_keys keys = shamal_state_keys();
    if (shamal_next_key(&keys, &key)) {
        shamal_put_value("first", shamal_get(key, "key"));
        shamal_emit();
    }
    for (keys = shamal_state_keys(); shamal_next_key(&keys, &key);) {
        report(key, shamal_cstr("n"));
        shamal_state_delete("n");
    }
}

SHAMAL_BOLT(.streams = GUEST_STREAMS, .open = refuse_if_told, .execute = execute, .tick = walk, .finish = walk,
            .close = log_closed, .state = true);
