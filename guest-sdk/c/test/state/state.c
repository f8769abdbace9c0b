// A rich bolt with state and a hook.
#include "shamal.h"

static bool is(shamal_tuple in, const char *op) { return shamal_equals(shamal_get_string(in, "op"), op); }

static void request(shamal_tuple in) {
    if (is(in, "early")) shamal_state_delete("a");
}

// Reads far more than one block holds while it has a view of the first value.
static void read_both(void) {
    shamal_value a, b;
    bool has_a = shamal_state_get("a", &a), has_b = false;
    for (int i = 0; i < 2000; i++) has_b = shamal_state_get("b", &b);
    if (has_a) shamal_put_value("a", a);
    if (has_b) shamal_put_value("b", b);
}

static void execute(shamal_tuple in) {
    if (is(in, "save") || is(in, "refuse")) {
        shamal_put_rest(shamal_get(in, "cells"));
        shamal_state_save();
    } else if (is(in, "add")) {
        shamal_put_float("a", shamal_state_get_float("a", 0.5) + 1);
        shamal_state_save_for(3600000);
    } else if (is(in, "read")) {
        read_both();
        shamal_anchor(in);
        shamal_emit();
    }
    if (is(in, "refuse")) shamal_fail(in, SHAMAL_REJECT, "refused");
    else shamal_ack(in);
}

SHAMAL_RICH_BOLT(.request = request, .execute = execute, .state = true);
