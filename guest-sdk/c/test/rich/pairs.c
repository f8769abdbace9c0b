// Sums tuples in pairs, and does not ask shamal_ok.
#include "shamal.h"

static shamal_tuple first;
static bool has_first;

static void execute(shamal_tuple in) {
    if (!has_first) {
        first = in;
        has_first = true;
        return;
    }
    has_first = false;
    int64_t sum = shamal_get_int(first, "n");
    shamal_put_int("sum", sum + shamal_get_int(in, "n"));
    if (!shamal_has(in, "forget")) {
        shamal_anchor(first);
        shamal_anchor(in);
    }
    shamal_emit();
    shamal_ack(first);
    shamal_ack(in);
    shamal_put_value("first", shamal_get(first, "n"));
    shamal_untracked();
    shamal_emit();
    has_first = shamal_has(in, "again");
}

SHAMAL_RICH_BOLT(.execute = execute);
