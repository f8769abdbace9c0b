#include <inttypes.h>

#include "../guest.h"

static int64_t n, count, bad_at, pause_at;

static int64_t optional(const char *key) {
    return shamal_has(shamal_config(), key) ? shamal_get_int(shamal_config(), key) : -1;
}

static void start(void) {
    refuse_if_told();
    count = shamal_get_int(shamal_config(), "count");
    bad_at = optional("bad");
    pause_at = optional("pause");
    shamal_str cursor = shamal_resume_cursor();
    for (size_t i = 0; i < cursor.size; i++) n = n * 10 + (cursor.data[i] - '0');
}

static void send_one(void) {
    char cursor[24];
    shamal_cursor(shamal_view(cursor, (size_t)snprintf(cursor, sizeof cursor, "%" PRId64, n + 1)));
    if (n == bad_at) {
        shamal_bad_input("origin", "reason", shamal_cstr("raw"));
        return;
    }
    if (n % 4 == 1) shamal_message_id(((uint64_t)1 << 63) + (uint64_t)n);
    if (n % 4 == 2) shamal_untracked();
    if (n % 4 == 3) {
        shamal_to_stream("side");
        shamal_to_task(1);
    }
    emit_value(n);
}

static void next(void) {
    while (n < count && shamal_room() > 0) {
        send_one();
        if (n++ == pause_at) {
            shamal_wait(250);
            break;
        }
    }
    shamal_progress((uint64_t)n, (uint64_t)count);
    if (n >= count) shamal_end_input();
}

static void verdict(uint64_t id, shamal_outcome outcome) {
    shamal_log(SHAMAL_LOG_INFO, "%s %" PRIu64, outcome == SHAMAL_ACKED ? "acked" : "dead", id);
}

static void activate(void) { shamal_log(SHAMAL_LOG_INFO, "activated"); }
static void deactivate(void) { shamal_log(SHAMAL_LOG_INFO, "deactivated"); }

SHAMAL_SPOUT(.streams = GUEST_STREAMS, .open = start, .next = next, .verdict = verdict, .activate = activate,
             .deactivate = deactivate, .close = log_closed);
