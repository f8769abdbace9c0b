#include "../guest.h"

static void report(shamal_value keyed, const char *cell) {
    shamal_value value;
    shamal_put_value("key", shamal_get(keyed, "key"));
    if (shamal_state_get(cell, &value)) shamal_put_value("value", value);
    shamal_emit();
}

static void apply(shamal_tuple in, shamal_str op, const char *cell) {
    if (shamal_equals(op, "get")) {
        report(in, cell);
    } else if (shamal_equals(op, "delete")) {
        shamal_state_delete(cell);
    } else if (shamal_equals(op, "count")) {
        shamal_put_int(cell, shamal_state_get_int(cell, 0) + 1);
        shamal_state_save();
        report(in, cell);
    } else {
        shamal_put_value(cell, shamal_get(in, "value"));
        if (shamal_equals(op, "expiring")) shamal_state_save_for(shamal_get_int(in, "ttl_ms"));
        else shamal_state_save();
    }
    if (shamal_equals(op, "fail")) {
        shamal_str why = shamal_get_string(in, "why");
        shamal_fail(in, SHAMAL_ERROR, "%.*s", SHAMAL_FMT(why));
    }
}

static void execute(shamal_tuple in) {
    shamal_str name = shamal_get_string(in, "cell");
    char *cell = (char *)calloc(name.size + 1, 1);
    if (!cell) shamal_panic("out of memory");
    memcpy(cell, name.data, name.size);
    apply(in, shamal_get_string(in, "op"), cell);
    free(cell);
}

static void walk(void) {
    shamal_value key;
    shamal_keys keys = shamal_state_keys();
    if (shamal_next_key(&keys, &key)) {
        shamal_put_value("first", shamal_get(key, "key"));
        shamal_emit();
    }
    for (keys = shamal_state_keys(); shamal_next_key(&keys, &key);) {
        report(key, "n");
        shamal_state_delete("n");
    }
}

SHAMAL_BOLT(.streams = GUEST_STREAMS, .open = refuse_if_told, .execute = execute, .tick = walk, .finish = walk,
            .close = log_closed, .state = true);
