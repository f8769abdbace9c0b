// A rich bolt with a hook. Its requests are malformed, so they need no server.
#include "shamal.h"

static bool is(shamal_tuple in, const char *op) { return shamal_equals(shamal_get_string(in, "op"), op); }

static void request(shamal_tuple in) {
    if (is(in, "send")) shamal_http_url(shamal_get_string(in, "url"));
    if (is(in, "emit")) shamal_emit();
    if (is(in, "ack")) shamal_ack(in);
}

static void execute(shamal_tuple in) {
    if (is(in, "ask") && !shamal_http_answered(in, shamal_http_response())) return;
    if (is(in, "cancel")) {
        shamal_pending pending = shamal_http_send();
        shamal_http_cancel(&pending);
        shamal_http_cancel(&pending);
        if (!shamal_http_answered(in, shamal_http_wait(&pending))) return;
    }
    shamal_put_rest(in);
    shamal_anchor(in);
    shamal_emit();
    shamal_ack(in);
}

SHAMAL_RICH_BOLT(.request = request, .execute = execute);
