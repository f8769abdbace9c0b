// Adds one to n, and "c" to the languages that the tuple has been through.
#include "shamal.h"

static void hop(shamal_tuple in) {
    int64_t n = shamal_get_int(in, "n");
    if (n == INT64_MAX) {
        shamal_fail(in, SHAMAL_REJECT, "n is too large to add one to");
        return;
    }
    shamal_put_int("n", n + 1);
    shamal_put_string("text", shamal_get_string(in, "text"));

    shamal_begin_array("via");
    shamal_iter via = shamal_elements(shamal_get(in, "via"));
    shamal_value language;
    while (shamal_next_element(&via, &language)) shamal_put_string(NULL, shamal_as_string(language));
    shamal_put_cstr(NULL, "c");
    shamal_end();

    shamal_emit();
}

SHAMAL_BOLT(.fields = SHAMAL_FIELDS("n", "text", "via"), .execute = hop);
