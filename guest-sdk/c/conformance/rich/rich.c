#include <assert.h>

#include "../guest.h"

static shamal_tuple *kept;
static size_t count, capacity;

static void keep(shamal_tuple in) {
    if (count == capacity) {
        capacity = 2 * capacity + 16;
        shamal_tuple *grown = (shamal_tuple *)realloc(kept, capacity * sizeof *kept);
        assert(grown);
        kept = grown;
    }
    kept[count++] = in;
}

static void join(void) {
    if (count == 0) return;
    shamal_begin_array("names");
    for (size_t i = 0; i < count; i++) {
        shamal_put_string(NULL, shamal_get_string(kept[i], "name"));
        shamal_anchor(kept[i]);
    }
    shamal_end();
    shamal_emit();
    for (size_t i = 0; i < count; i++) shamal_ack(kept[i]);
    count = 0;
}

static void extend_kept(void) {
    for (size_t i = 0; i < count; i++) shamal_extend(kept[i]);
}

static void fail_kept(shamal_cause cause) {
    for (size_t i = 0; i < count; i++) {
        shamal_str name = shamal_get_string(kept[i], "name");
        shamal_fail(kept[i], cause, "%.*s", SHAMAL_FMT(name));
    }
    count = 0;
}

static void execute(shamal_tuple in) {
    shamal_str op = shamal_get_string(in, "op");
    shamal_cause cause;
    if (shamal_equals(op, "hold")) {
        keep(in);
    } else if (shamal_equals(op, "join")) {
        keep(in);
        join();
    } else if (shamal_equals(op, "extend")) {
        extend_kept();
        shamal_ack(in);
    } else if (names_cause(op, &cause)) {
        keep(in);
        fail_kept(cause);
    } else if (shamal_equals(op, "unanchored")) {
        shamal_untracked();
        emit_value(1);
        shamal_ack(in);
    } else if (shamal_equals(op, "direct")) {
        shamal_anchor(in);
        shamal_to_stream("side");
        shamal_to_task(1);
        emit_value(1);
        shamal_ack(in);
    } else {
        shamal_fail(in, SHAMAL_REJECT, "there is no op %.*s", SHAMAL_FMT(op));
    }
}

static void finish(void) {
    shamal_untracked();
    emit_event("finish");
}

SHAMAL_RICH_BOLT(.streams = GUEST_STREAMS, .open = refuse_if_told, .execute = execute, .tick = extend_kept,
                 .drain = join, .finish = finish, .close = log_closed);
