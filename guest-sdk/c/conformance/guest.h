// What the guests of docs/conformance.md share. They are C that is also C++.
#ifndef GUEST_H
#define GUEST_H

#include "shamal.h"

#define GUEST_STREAMS SHAMAL_STREAMS({"default", NULL}, {"side", SHAMAL_FIELDS("value")})

static inline void refuse_if_told(void) {
    if (!shamal_has(shamal_config(), "refuse")) return;
    shamal_str why = shamal_get_string(shamal_config(), "refuse");
    shamal_panic("%.*s", SHAMAL_FMT(why));
}

static inline void log_closed(void) { shamal_log(SHAMAL_LOG_INFO, "closed"); }

static inline void emit_value(int64_t value) {
    shamal_put_int("value", value);
    shamal_emit();
}

static inline void emit_event(const char *event) {
    shamal_put_cstr("event", event);
    shamal_emit();
}

static inline bool names_cause(shamal_str op, shamal_cause *cause) {
    if (shamal_equals(op, "error")) *cause = SHAMAL_ERROR;
    else if (shamal_equals(op, "reject")) *cause = SHAMAL_REJECT;
    else if (shamal_equals(op, "unavailable")) *cause = SHAMAL_UNAVAILABLE;
    else return false;
    return true;
}

#endif
