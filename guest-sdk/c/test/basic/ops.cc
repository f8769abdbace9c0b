// C++, with a constructor that must have run, and a second file in C.
#include <assert.h>

#include "shamal.h"

extern "C" int recurse(int depth);

namespace {

struct Stamp {
    int64_t value;
    Stamp() : value(getenv("NO_SUCH_VARIABLE") ? 0 : 42) {}
} stamp;

shamal_tuple kept;

void execute(shamal_tuple in) {
    auto is = [op = shamal_get_string(in, "op")](const char *name) { return shamal_equals(op, name); };
    if (is("stamp")) shamal_put_int("op", stamp.value), shamal_put_rest(in);
    if (is("int")) shamal_put_int("n", shamal_get_int(in, "n"));
    if (is("assert")) assert(shamal_get_int(in, "n") > 0);
    if (is("recurse")) shamal_put_int("n", recurse(1000));
    if (is("keep")) kept = in;
    if (is("stale")) shamal_put_value("op", shamal_get(kept, "op"));
    if (is("stream")) shamal_to_stream("erors");
    if (is("open")) shamal_begin_array("list");
    if (is("config")) shamal_put_int("n", shamal_get_int(shamal_config(), "size"));
    if (is("half")) {
        shamal_put_int("lost", 1);
        return;
    }
    shamal_emit();
}

} // namespace

SHAMAL_BOLT(.execute = execute, .fields = SHAMAL_FIELDS("n"), .streams = SHAMAL_STREAMS({"errors", nullptr}));
