#include <assert.h>

#include "../guest.h"
#include "rebuild.h"

static void echo(shamal_tuple in) {
    shamal_put_rest(in);
    shamal_emit();
}

static void rebuild_value(shamal_tuple in) {
    rebuild("value", shamal_get(in, "value"));
    shamal_emit();
}

static void fields(shamal_tuple in) {
    shamal_put_string("s", shamal_get_string(in, "s"));
    shamal_put_int("i", shamal_get_int(in, "i"));
    shamal_put_uint("u", shamal_get_uint(in, "u"));
    shamal_put_float("f", shamal_get_float(in, "f"));
    shamal_put_bool("b", shamal_get_bool(in, "b"));
    shamal_put_bytes("y", shamal_get_bytes(in, "y"));
    shamal_emit();
}

static void split(shamal_tuple in) {
    shamal_str line = shamal_get_string(in, "line");
    for (size_t start = 0, i = 0; i <= line.size; i++) {
        if (i < line.size && line.data[i] != ' ') continue;
        if (i > start) {
            shamal_put_string("word", shamal_view(line.data + start, i - start));
            shamal_emit();
        }
        start = i + 1;
    }
}

static void fan(shamal_tuple in) {
    int64_t n = shamal_get_int(in, "n");
    size_t size = (size_t)shamal_get_uint(in, "size");
    char *pad = (char *)malloc(size + 1);
    assert(pad);
    memset(pad, 'x', size);
    for (int64_t i = 0; i < n; i++) {
        shamal_put_int("i", i);
        shamal_put_string("pad", shamal_view(pad, size));
        shamal_emit();
    }
    free(pad);
}

static void emit_side(void) {
    shamal_to_stream("side");
    emit_value(1);
}

static void direct(shamal_tuple in) {
    shamal_to_task((uint32_t)shamal_get_int(in, "task"));
    emit_side();
}

static void unanchored(void) {
    shamal_untracked();
    emit_value(1);
}

static void fail(shamal_tuple in, shamal_cause cause) {
    shamal_str why = shamal_get_string(in, "why");
    emit_value(1);
    shamal_fail(in, cause, "%.*s", SHAMAL_FMT(why));
}

static void log_text(shamal_tuple in) {
    shamal_str text = shamal_get_string(in, "text");
    for (int level = SHAMAL_LOG_DEBUG; level <= SHAMAL_LOG_ERROR; level++)
        shamal_log((shamal_level)level, "%.*s", SHAMAL_FMT(text));
}

static void metric(void) {
    shamal_count("seen", 2);
    shamal_gauge("level", 7.5);
}

static void context(shamal_tuple in) {
    shamal_put_string("topology", shamal_get_string(shamal_context(), "topology"));
    shamal_put_string("component", shamal_get_string(shamal_context(), "component"));
    shamal_put_int("task", shamal_get_int(shamal_context(), "task"));
    shamal_put_int("tasks", shamal_get_int(shamal_context(), "tasks"));
    shamal_put_int("direct_tasks", shamal_direct_tasks("side"));
    shamal_put_value("greeting", shamal_get(shamal_config(), "greeting"));
    shamal_put_string("from", shamal_get_string(shamal_input(in), "component"));
    shamal_put_string("stream", shamal_get_string(shamal_input(in), "stream"));
    shamal_emit();
}

__attribute__((noinline)) static void explode(shamal_str why) { shamal_panic("%.*s", SHAMAL_FMT(why)); }

static void execute(shamal_tuple in) {
    shamal_str op = shamal_get_string(in, "op");
    shamal_cause cause;
    if (shamal_equals(op, "echo")) echo(in);
    else if (shamal_equals(op, "rebuild")) rebuild_value(in);
    else if (shamal_equals(op, "fields")) fields(in);
    else if (shamal_equals(op, "split")) split(in);
    else if (shamal_equals(op, "fan")) fan(in);
    else if (shamal_equals(op, "side")) emit_side();
    else if (shamal_equals(op, "direct")) direct(in);
    else if (shamal_equals(op, "unanchored")) unanchored();
    else if (names_cause(op, &cause)) fail(in, cause);
    else if (shamal_equals(op, "log")) log_text(in);
    else if (shamal_equals(op, "metric")) metric();
    else if (shamal_equals(op, "context")) context(in);
    else if (shamal_equals(op, "panic")) explode(shamal_get_string(in, "why"));
    else shamal_fail(in, SHAMAL_REJECT, "there is no op %.*s", SHAMAL_FMT(op));
}

static void tick(void) { emit_event("tick"); }
static void drain(void) { emit_event("drain"); }
static void finish(void) { emit_event("finish"); }

SHAMAL_BOLT(.streams = GUEST_STREAMS, .open = refuse_if_told, .execute = execute, .tick = tick, .drain = drain,
            .finish = finish, .close = log_closed);
