#include "../guest.h"

static void make_request(shamal_tuple in) {
    char method[32];
    shamal_str name = shamal_get_string(in, "method");
    snprintf(method, sizeof method, "%.*s", SHAMAL_FMT(name));
    shamal_http_method(method);
    shamal_http_url(shamal_get_string(in, "url"));
    shamal_http_url_escaped(shamal_get_string(in, "text"));
    shamal_http_header("X-Note", shamal_get_string(in, "note"));
    shamal_http_body(shamal_get_bytes(in, "body"));
    shamal_http_timeout((uint32_t)shamal_get_uint(in, "timeout_ms"));
}

static void request(shamal_tuple in) {
    shamal_str op = shamal_get_string(in, "op");
    if (shamal_equals(op, "ahead") || shamal_equals(op, "ignore")) make_request(in);
    else if (shamal_equals(op, "refuse")) shamal_fail(in, SHAMAL_REJECT, "refused");
}

static void report(shamal_tuple in, shamal_response response) {
    if (!shamal_http_ok(in, response)) return;
    shamal_put_int("status", response.status);
    shamal_put_string("reply", shamal_http_get_header(response, "X-Reply"));
    shamal_put_bytes("body", response.body);
    shamal_emit();
}

static void fetch(shamal_tuple in) {
    make_request(in);
    shamal_response response = shamal_http_fetch();
    report(in, response);
    shamal_http_free(&response);
}

static void pair(shamal_tuple in) {
    make_request(in);
    shamal_pending first = shamal_http_send();
    make_request(in);
    shamal_pending second = shamal_http_send();
    report(in, shamal_http_wait(&first));
    shamal_http_cancel(&second);
}

static void execute(shamal_tuple in) {
    shamal_str op = shamal_get_string(in, "op");
    if (shamal_equals(op, "ahead")) report(in, shamal_http_response());
    else if (shamal_equals(op, "fetch")) fetch(in);
    else if (shamal_equals(op, "pair")) pair(in);
    else if (shamal_equals(op, "refuse")) shamal_panic("a refused tuple must not be executed");
}

SHAMAL_BOLT(.streams = GUEST_STREAMS, .open = refuse_if_told, .request = request, .execute = execute,
            .close = log_closed);
