// The Shamal SDK for C11 and C++11: spouts and bolts as WebAssembly modules.
// Include it in any number of files, and declare the component in one.
// Names that start with shamal_ or SHAMAL_ are the API. Those with shml_ are not.
#ifndef SHAMAL_H
#define SHAMAL_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef __wasm32__
#error "shamal.h is for WebAssembly: compile with --target=wasm32-wasi, as `shamal build` does"
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define SHML_FN static inline __attribute__((unused))
#define SHML_HOT static inline __attribute__((unused, always_inline))
#define SHML_CALLED static __attribute__((unused, noinline))
#define SHML_COLD static __attribute__((unused, noinline, cold))
#define SHML_NORETURN __attribute__((noreturn))
#define SHML_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

// ---- Text

// Borrowed text or bytes, with no NUL at the end. Print it with "%.*s" and SHAMAL_FMT.
typedef struct {
    const char *data;
    size_t size;
} shamal_str;
#define SHAMAL_FMT(text) (int)(text).size, (text).data

SHML_HOT shamal_str shamal_view(const void *data, size_t size);
SHML_HOT shamal_str shamal_cstr(const char *text);
SHML_HOT bool shamal_equals(shamal_str text, const char *other);
// Takes the next run of characters other than ASCII white space off rest.
SHML_HOT bool shamal_next_word(shamal_str *rest, shamal_str *word);

// ---- Reading

// Any msgpack value. Copy it freely, and leave its members alone. A tuple, and all that is
// read from it, is valid until the return of the function in which it is settled: for a basic
// bolt, execute. The context and config are valid for ever.
typedef struct {
    const uint8_t *shml_at, *shml_key;
    uint64_t shml_id;
    uint32_t shml_slot;
} shamal_value;
typedef shamal_value shamal_tuple;

// SHAMAL_UINT is an integer above INT64_MAX.
typedef enum {
    SHAMAL_NIL,
    SHAMAL_BOOL,
    SHAMAL_INT,
    SHAMAL_UINT,
    SHAMAL_FLOAT,
    SHAMAL_STRING,
    SHAMAL_BYTES,
    SHAMAL_ARRAY,
    SHAMAL_MAP,
    SHAMAL_EXT
} shamal_kind;

// A read of a missing or mistyped field rejects its tuple and returns zero or empty. From then
// on this function emits nothing, and shamal_ok is false: ask it before you change state.
SHML_HOT bool shamal_ok(void);

SHML_FN bool shamal_has(shamal_value map, const char *name);
SHML_HOT shamal_value shamal_get(shamal_value map, const char *name);
SHML_HOT shamal_str shamal_get_string(shamal_value map, const char *name);
SHML_HOT shamal_str shamal_get_bytes(shamal_value map, const char *name);
SHML_HOT int64_t shamal_get_int(shamal_value map, const char *name);
SHML_HOT uint64_t shamal_get_uint(shamal_value map, const char *name);
SHML_HOT double shamal_get_float(shamal_value map, const char *name);
SHML_HOT bool shamal_get_bool(shamal_value map, const char *name);

SHML_FN shamal_kind shamal_kind_of(shamal_value value);
SHML_HOT shamal_str shamal_as_string(shamal_value value);
SHML_FN shamal_str shamal_as_bytes(shamal_value value);
// Whole numbers of any width are read if they fit, 5.0 included. Any number is a float.
SHML_FN int64_t shamal_as_int(shamal_value value);
SHML_FN uint64_t shamal_as_uint(shamal_value value);
SHML_FN double shamal_as_float(shamal_value value);
SHML_FN bool shamal_as_bool(shamal_value value);
SHML_FN shamal_str shamal_as_ext(shamal_value value, int8_t *type);
// The value's encoded msgpack.
SHML_FN shamal_str shamal_as_raw(shamal_value value);

// A walk over an array's elements or a map's entries, of which `left` remain.
typedef struct {
    shamal_value shml_next;
    uint32_t left;
} shamal_iter;
SHML_FN shamal_iter shamal_elements(shamal_value array);
SHML_FN bool shamal_next_element(shamal_iter *elements, shamal_value *element);
SHML_FN shamal_iter shamal_entries(shamal_value map);
SHML_FN bool shamal_next_entry(shamal_iter *entries, shamal_value *key, shamal_value *value);

// ---- Emitting

// Each of these copies a field into the draft, which shamal_emit sends and clears. A draft that
// is not sent before your function returns is dropped. In an array, name is NULL. In a nested
// map it may be NULL too, and then keys and values alternate.
SHML_HOT void shamal_put_string(const char *name, shamal_str text);
SHML_HOT void shamal_put_cstr(const char *name, const char *text);
SHML_HOT void shamal_put_bytes(const char *name, shamal_str bytes);
SHML_HOT void shamal_put_int(const char *name, int64_t number);
SHML_HOT void shamal_put_uint(const char *name, uint64_t number);
SHML_HOT void shamal_put_float(const char *name, double number);
SHML_HOT void shamal_put_bool(const char *name, bool truth);
SHML_HOT void shamal_put_nil(const char *name);
SHML_FN void shamal_put_ext(const char *name, int8_t type, shamal_str bytes);
SHML_FN void shamal_put_value(const char *name, shamal_value value);
SHML_FN void shamal_put_raw(const char *name, shamal_str msgpack);
// Puts those fields of map that the draft does not have yet.
SHML_FN void shamal_put_rest(shamal_value map);
SHML_HOT void shamal_begin_array(const char *name);
SHML_HOT void shamal_begin_map(const char *name);
SHML_FN void shamal_end(void);

// These route the draft. A rich bolt must call shamal_anchor, once for each anchor, or
// shamal_untracked. A basic bolt's draft is anchored to its input, and a spout's is tracked.
SHML_FN void shamal_to_stream(const char *stream);
SHML_FN void shamal_to_task(uint32_t task);
SHML_FN void shamal_anchor(shamal_tuple in);
SHML_FN void shamal_untracked(void);

SHML_FN void shamal_emit(void);
// Hands buffered emits and acks to the host now. That happens anyway every 64 KiB.
SHML_CALLED void shamal_flush(void);

// ---- Settling

// An error is replayed up to max_attempts, a reject is a dead letter at once, and an
// unavailable is replayed at no cost in attempts.
typedef enum { SHAMAL_ERROR, SHAMAL_REJECT, SHAMAL_UNAVAILABLE } shamal_cause;

// For rich bolts. A basic bolt's tuple is acked when execute returns, unless it has failed.
SHML_FN void shamal_ack(shamal_tuple in);
// In a basic bolt it also drops the tuple's emits, but for those that have been flushed.
SHML_FN SHML_PRINTF(3) void shamal_fail(shamal_tuple in, shamal_cause cause, const char *format, ...);
// Starts the tuple's message_timeout again, and flushes.
SHML_FN void shamal_extend(shamal_tuple in);
// Stops the instance, as a failed assert does. The host starts a new one.
SHML_FN SHML_NORETURN SHML_PRINTF(1) void shamal_panic(const char *format, ...);

// ---- In a spout's next

typedef enum { SHAMAL_ACKED, SHAMAL_DEAD_LETTERED } shamal_outcome;

// How many more messages go without blocking.
SHML_FN uint32_t shamal_room(void);
// Gives the draft up to 64 KiB that mean "go on after this message".
SHML_FN void shamal_cursor(shamal_str cursor);
// Gives the draft an id, under which the spout's verdict function hears its outcome.
SHML_FN void shamal_message_id(uint64_t id);
// Stores unreadable input as a dead letter. It takes the place of the draft, and its cursor.
SHML_FN void shamal_bad_input(const char *origin, const char *reason, shamal_str raw);
SHML_FN void shamal_progress(uint64_t done, uint64_t total);
// Pauses after this call. By default there is no pause, or 1 ms if nothing was emitted.
SHML_FN void shamal_wait(uint32_t milliseconds);
SHML_FN void shamal_end_input(void);

// ---- State, for a bolt with `.state = true`

// These act on the cells of the current key: in execute that of the input, and otherwise the one
// that shamal_next_key gave last. They are not for `request`.

// Returns false if the cell has no value. What it reads is valid until your function returns or
// moves to another key. A mistyped read rejects the input, or outside execute stops the instance.
SHML_HOT bool shamal_state_get(const char *name, shamal_value *value);
SHML_HOT int64_t shamal_state_get_int(const char *name, int64_t if_absent);
SHML_HOT double shamal_state_get_float(const char *name, double if_absent);
// Takes the place of shamal_emit: it puts each field of the draft in the cell of that name, and
// clears the draft. Once shamal_ok is false, nothing is saved or deleted.
SHML_FN void shamal_state_save(void);
// The same, for values that expire after 1 ms or more.
SHML_FN void shamal_state_save_for(int64_t milliseconds);
SHML_HOT void shamal_state_delete(const char *name);

// For a name that is not a C string, such as one read from a tuple. The draft that is saved must
// have one field, whose own name is ignored. With 0 milliseconds it does not expire.
SHML_FN bool shamal_state_get_named(shamal_str name, shamal_value *value);
SHML_FN void shamal_state_save_named(shamal_str name, int64_t milliseconds);
SHML_FN void shamal_state_delete_named(shamal_str name);

// A walk over the task's keys, in tick, drain or finish. Walks cannot be nested.
typedef struct {
    uint32_t shml_walk;
    bool shml_started, shml_ended;
} shamal_keys;
SHML_FN shamal_keys shamal_state_keys(void);
// Moves to the next key, a map of the grouping fields that is valid until the next move.
SHML_FN bool shamal_next_key(shamal_keys *keys, shamal_value *key);

// ---- HTTP

// These copy their arguments into a request, which is apart from the draft of a tuple. The first
// three add to its URL. One that is not sent before your function returns is dropped, except in
// a bolt's `request`, where it is sent for you.
SHML_FN void shamal_http_url(shamal_str text);
SHML_FN void shamal_http_url_cstr(const char *text);
// Percent-escapes one segment of the path, or one name or value of the query.
SHML_FN void shamal_http_url_escaped(shamal_str text);
// The default is GET.
SHML_FN void shamal_http_method(const char *method);
SHML_FN void shamal_http_header(const char *name, shamal_str value);
// Adds to the body.
SHML_FN void shamal_http_body(shamal_str bytes);
// Bounds the whole exchange. 0 is the default of 10 s, and the host allows 60 s at most.
SHML_FN void shamal_http_timeout(uint32_t milliseconds);

// A request's result, valid until your function returns. If there was no response, `status` is 0,
// and `error` and `cause` say why.
typedef struct {
    int status;
    shamal_str body, error;
    shamal_cause cause;
    const uint8_t *shml_result;
} shamal_response;

// A request in flight, which may be kept for a later call. An instance may have 256, so wait for
// each or cancel it.
typedef struct {
    int32_t shml_handle;
} shamal_pending;

// Sends the request, clears it and waits. Once shamal_ok is false, nothing is sent.
SHML_FN shamal_response shamal_http_fetch(void);
// The same, in two steps.
SHML_FN shamal_pending shamal_http_send(void);
SHML_FN shamal_response shamal_http_wait(shamal_pending *pending);
// After a wait it does nothing.
SHML_FN void shamal_http_cancel(shamal_pending *pending);
// In execute, waits for the result of what `request` made of the tuple. If a basic bolt never
// asks, the request is still waited for, and its error fails the tuple. A rich bolt's tuple whose
// request had no response fails before execute.
SHML_FN shamal_response shamal_http_response(void);

// Returns true if there was a response. Otherwise it fails the tuple, with the result's cause.
SHML_FN bool shamal_http_answered(shamal_tuple in, shamal_response response);
// Also wants a status of 2xx. 408, 429 and 5xx are unavailable, and any other is a reject.
SHML_FN bool shamal_http_ok(shamal_tuple in, shamal_response response);
// A header, named in any case, with repeated values joined by ", ". If it is absent, data is NULL.
SHML_FN shamal_str shamal_http_get_header(shamal_response response, const char *name);
// Frees a result early, for a function that fetches many.
SHML_FN void shamal_http_free(shamal_response *response);

// ---- Context, logs and metrics

// A map of topology, component, task, tasks and inputs. A bad read of it, or of the config,
// stops the instance.
SHML_FN shamal_value shamal_context(void);
SHML_FN shamal_value shamal_config(void);
// The map of component and stream that a tuple came from.
SHML_FN shamal_value shamal_input(shamal_tuple in);
// How many tasks shamal_to_task can choose from: 0 if nothing reads the stream directly.
SHML_FN uint32_t shamal_direct_tasks(const char *stream);
// The cursor that a spout should go on after. It is empty at the beginning.
SHML_FN shamal_str shamal_resume_cursor(void);

typedef enum { SHAMAL_LOG_DEBUG, SHAMAL_LOG_INFO, SHAMAL_LOG_WARN, SHAMAL_LOG_ERROR } shamal_level;
SHML_FN SHML_PRINTF(2) void shamal_log(shamal_level level, const char *format, ...);
SHML_FN void shamal_count(const char *name, double delta);
SHML_FN void shamal_gauge(const char *name, double value);

// ---- Declaring the component

typedef struct {
    const char *name;
    const char *const *fields;
} shamal_stream;

// Set members by name: more may come. `fields` declares the stream "default" and `streams` any
// others. With streams and no fields there is no default stream, unless streams names it.
typedef struct {
    const char *const *fields;
    const shamal_stream *streams;
    void (*open)(void);
    // A bolt's. It must have execute.
    void (*execute)(shamal_tuple in);
    void (*tick)(void);
    void (*drain)(void);
    void (*finish)(void);
    // A spout's. It must have next.
    void (*next)(void);
    void (*verdict)(uint64_t id, shamal_outcome outcome);
    void (*activate)(void);
    void (*deactivate)(void);
    void (*close)(void);
    // A bolt's. It runs in order, up to 64 tuples ahead of execute, and may make one HTTP request
    // for shamal_http_response. A tuple that it fails is not executed. It cannot emit, ack or keep.
    void (*request)(shamal_tuple in);
    // Says that a bolt keeps state. Every input must then be grouped by `fields` or `global`.
    bool state;
} shamal_component;

#define SHAMAL_FIELDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define SHAMAL_STREAMS(...) ((const shamal_stream[]){__VA_ARGS__, {NULL, NULL}})

// One of these, outside any function: SHAMAL_BOLT(.fields = SHAMAL_FIELDS("word"), .execute = split);
#define SHAMAL_BOLT(...) SHML_COMPONENT(SHML_BASIC, __VA_ARGS__)
#define SHAMAL_RICH_BOLT(...) SHML_COMPONENT(SHML_RICH, __VA_ARGS__)
#define SHAMAL_SPOUT(...) SHML_COMPONENT(SHML_SPOUT, __VA_ARGS__)

// ======== The rest of this file is the implementation.

// ---- The ABI, and the instance's state

#define SHML_IMPORT(name) __attribute__((import_module("shamal"), import_name(name)))
SHML_IMPORT("input") void shml_host_input(void *to, size_t size);
SHML_IMPORT("output") void shml_host_output(const void *records, size_t size);
SHML_IMPORT("log") void shml_host_log(int level, const void *line, size_t size);
SHML_IMPORT("abort") SHML_NORETURN void shml_host_abort(const void *message, size_t size);
SHML_IMPORT("http_send") int32_t shml_host_http_send(const void *request, size_t size);
SHML_IMPORT("http_wait") size_t shml_host_http_wait(int32_t handle);
SHML_IMPORT("http_take") void shml_host_http_take(int32_t handle, void *to, size_t size);
SHML_IMPORT("state_get") size_t shml_host_state_get(const void *name, size_t name_size, void *to, size_t size);
SHML_IMPORT("state_put")
void shml_host_state_put(const void *name, size_t name_size, const void *value, size_t size, int64_t ttl_ms);
SHML_IMPORT("state_next") size_t shml_host_state_next(int32_t first, void *to, size_t size);

typedef enum { SHML_BASIC, SHML_RICH, SHML_SPOUT } shml_role;
enum {
    SHML_DESCRIBE = 1,
    SHML_OPEN,
    SHML_EXECUTE,
    SHML_TICK,
    SHML_DRAIN,
    SHML_FINISH,
    SHML_NEXT,
    SHML_VERDICTS,
    SHML_ACTIVATE,
    SHML_DEACTIVATE,
    SHML_CLOSE
};
enum {
    SHML_EMIT = 1,
    SHML_ACK,
    SHML_FAIL,
    SHML_EXTEND,
    SHML_MESSAGE,
    SHML_BAD_INPUT,
    SHML_PROGRESS,
    SHML_METRIC,
    SHML_DESCRIPTION
};
enum {
    SHML_FLUSH_AT = 65536,
    SHML_MAX_CURSOR = 65536,
    SHML_MAX_REASON = 2048,
    SHML_MAX_LINE = 4096,
    SHML_MAX_METRICS = 64,
    SHML_MAX_METRIC_NAME = 64,
    SHML_VERDICT_SIZE = 9,
    SHML_WINDOW = 64,
    SHML_SMALL_VALUE = 1024
};
// What a draft's route has been given.
enum { SHML_HAS_STREAM = 1, SHML_HAS_TASK = 2, SHML_HAS_ID = 4, SHML_UNTRACKED = 8, SHML_HAS_LINKS = 16 };
#define SHML_ANY_TASK UINT32_MAX

typedef struct {
    uint8_t *data;
    size_t size, capacity;
} shml_buffer;

// An open map or array: where its header is, and how many keys and values it has so far.
typedef struct {
    size_t start;
    uint32_t items;
    bool is_array;
} shml_level;

// A rich bolt's copy of a tuple. A spare slot has id 0. Lists link slots by index + 1.
typedef struct {
    uint64_t id;
    uint8_t *copy;
    uint32_t input, next;
    bool settled;
} shml_slot;

typedef struct {
    double value;
    bool is_gauge, changed;
    char name[SHML_MAX_METRIC_NAME + 1];
} shml_metric;

// What `request` made of a tuple: a request, a failure or neither.
typedef struct {
    int32_t handle;
    bool failed;
    shamal_cause cause;
    shml_buffer reason;
} shml_turn;

// The bytes of a request's result follow this link.
typedef struct shml_result {
    struct shml_result *next;
} shml_result;

typedef struct {
    // The request being made. `headers` has encoded names and values.
    shml_buffer url, method, headers, body, encoded;
    uint32_t header_count, timeout;
    // `started` is set by any part of a request, and `used` by whatever must be swept.
    bool started, used;
    shml_result *results;

    // The tuple in `request`, the request of the one in execute, and its result once taken.
    shml_turn *asking;
    int32_t handle;
    shamal_response response;
    shml_turn turns[SHML_WINDOW];
} shml_http;

// What has been read of the current key's state. A block never moves, since the user has views of
// it: when `block` is full it joins `full`, an array of shml_buffer, and a larger one follows.
typedef struct {
    shml_buffer block, full;
    uint32_t walks;
} shml_reads;

typedef struct {
    const shamal_component *component;
    shml_role role;
    int32_t call, default_stream;
    shml_buffer context, payload;

    // Whole records. A basic bolt's current tuple wrote those from `mark` on.
    shml_buffer out;
    size_t mark;
    uint64_t first_ack, batch_first;
    uint32_t acks;

    // The tuple in execute, or 0. `plain` says that an unrouted draft is anchored to it.
    uint64_t current;
    uint32_t input, current_slot;
    bool failed, plain;

    // The draft is apart from `out`, so that acks and flushes can come in the middle of one.
    // `links` has its anchors or its cursor, and `outer` the levels around `level`.
    shml_buffer draft, links, outer;
    shml_level level;
    uint32_t route, stream, task;
    uint64_t message_id;

    shml_buffer slots;
    uint32_t spare_slots, settled_slots;

    uint32_t room;
    int32_t wait;
    bool sent, waits, ended;

    uint32_t metric_count;
    shml_metric metrics[SHML_MAX_METRICS];
    size_t reason_size;
    char reason[SHML_MAX_REASON];
    shml_http http;
    shml_reads reads;
} shml_state;

// Weak, so that every file that includes this one shares it.
extern shml_state shml;
__attribute__((weak)) shml_state shml; // NOLINT(misc-definitions-in-headers)

// ---- Bytes and text

SHML_HOT void shml_store32(uint8_t *to, uint32_t number) { memcpy(to, &number, 4); }
SHML_HOT void shml_store64(uint8_t *to, uint64_t number) { memcpy(to, &number, 8); }

SHML_HOT uint32_t shml_load32(const uint8_t *from) {
    uint32_t number;
    memcpy(&number, from, 4);
    return number;
}

SHML_HOT uint64_t shml_load64(const uint8_t *from) {
    uint64_t number;
    memcpy(&number, from, 8);
    return number;
}

// memory.copy is a call into the host, which costs more than moving a word or two.
SHML_HOT uint8_t *shml_copy(uint8_t *to, const void *source, size_t size) {
    const uint8_t *from = (const uint8_t *)source;
    if (size > 16) {
        memcpy(to, from, size);
    } else if (size >= 8) {
        shml_store64(to, shml_load64(from));
        shml_store64(to + size - 8, shml_load64(from + size - 8));
    } else if (size >= 4) {
        shml_store32(to, shml_load32(from));
        shml_store32(to + size - 4, shml_load32(from + size - 4));
    } else if (size > 0) {
        to[0] = from[0];
        to[size / 2] = from[size / 2];
        to[size - 1] = from[size - 1];
    }
    return to + size;
}

SHML_HOT shamal_str shamal_view(const void *data, size_t size) {
    shamal_str view = {(const char *)data, size};
    return view;
}

SHML_HOT shamal_str shamal_cstr(const char *text) { return shamal_view(text, strlen(text)); }

SHML_HOT bool shml_same(shamal_str a, shamal_str b) {
    if (a.size != b.size) return false;
    while (b.size > 0 && a.data[b.size - 1] == b.data[b.size - 1]) b.size--;
    return b.size == 0;
}

SHML_HOT bool shamal_equals(shamal_str text, const char *other) { return shml_same(text, shamal_cstr(other)); }

SHML_HOT bool shml_is_space(char c) { return (uint8_t)c <= ' ' && (c == ' ' || (c >= '\t' && c <= '\r')); }

SHML_HOT bool shamal_next_word(shamal_str *rest, shamal_str *word) {
    const char *at = rest->data, *end = at + rest->size;
    while (at < end && shml_is_space(*at)) at++;
    const char *start = at;
    while (at < end && !shml_is_space(*at)) at++;
    *word = shamal_view(start, (size_t)(at - start));
    *rest = shamal_view(at, (size_t)(end - at));
    return at > start;
}

// The SDK's own messages are joined without printf, which would double a small module.
SHML_COLD void shml_say_str(shamal_str text) {
    size_t room = SHML_MAX_REASON - shml.reason_size, size = text.size < room ? text.size : room;
    memcpy(shml.reason + shml.reason_size, text.data, size);
    shml.reason_size += size;
}

SHML_COLD void shml_say(const char *text) { shml_say_str(shamal_cstr(text)); }

SHML_COLD void shml_say_number(size_t number) {
    char digits[10];
    size_t at = sizeof digits;
    do digits[--at] = (char)('0' + number % 10);
    while ((number /= 10) != 0);
    shml_say_str(shamal_view(digits + at, sizeof digits - at));
}

// Returns what has been said, and starts afresh.
SHML_FN shamal_str shml_said(void) {
    shamal_str said = shamal_view(shml.reason, shml.reason_size);
    shml.reason_size = 0;
    return said;
}

SHML_COLD SHML_NORETURN void shml_stop(const char *last_words) {
    shml_say(last_words);
    // What a spout has read is good, and may not come again.
    if (shml.call == SHML_NEXT && shml.out.size > 0) shml_host_output(shml.out.data, shml.out.size);
    shml_host_abort(shml.reason, shml.reason_size);
}

// Formats into `to`, cutting what is too long between characters.
SHML_FN size_t shml_format(char *to, size_t capacity, const char *format, va_list args) {
    int wanted = vsnprintf(to, capacity, format, args);
    if (wanted < 0) return 0;
    if ((size_t)wanted < capacity) return (size_t)wanted;
    size_t size = capacity - 4;
    while (size > 0 && ((uint8_t)to[size] & 0xc0) == 0x80) size--;
    memset(to + size, '.', 3);
    return size + 3;
}

SHML_COLD SHML_NORETURN void shml_out_of_memory(size_t size) {
    shml_say("out of memory for ");
    shml_say_number(size);
    shml_stop(" more bytes: raise limits.memory, or look for a leak");
}

SHML_COLD void shml_grow(shml_buffer *buffer, size_t more) {
    uint64_t needed = (uint64_t)buffer->size + more, capacity = needed + needed / 2 + 64;
    void *data = capacity > INT32_MAX ? NULL : realloc(buffer->data, (size_t)capacity);
    if (!data) shml_out_of_memory(more);
    buffer->data = (uint8_t *)data;
    buffer->capacity = (size_t)capacity;
}

// Returns where `more` bytes can be written. shml_commit says where they ended.
SHML_HOT uint8_t *shml_reserve(shml_buffer *buffer, size_t more) {
    if (__builtin_expect(buffer->capacity - buffer->size <= more, 0)) shml_grow(buffer, more);
    return buffer->data + buffer->size;
}

SHML_HOT void shml_commit(shml_buffer *buffer, const uint8_t *end) { buffer->size = (size_t)(end - buffer->data); }

SHML_FN void shml_append(shml_buffer *buffer, const void *data, size_t size) {
    shml_commit(buffer, shml_copy(shml_reserve(buffer, size), data, size));
}

// ---- Records

SHML_HOT void shml_header(uint8_t *to, uint32_t op, uint32_t flag, uint32_t stream, size_t size) {
    shml_store64(to, op | flag << 8 | stream << 16 | (uint64_t)size << 32);
}

// Adds a record, and returns its body for the caller to fill.
SHML_FN uint8_t *shml_record(uint32_t op, uint32_t flag, uint32_t stream, size_t size) {
    uint8_t *to = shml_reserve(&shml.out, 8 + size);
    shml_header(to, op, flag, stream, size);
    shml.out.size += 8 + size;
    return to + 8;
}

SHML_FN void shml_write_acks(void) {
    if (shml.acks == 0) return;
    uint8_t *body = shml_record(SHML_ACK, 0, 0, 12);
    shml_store64(body, shml.first_ack);
    shml_store32(body + 8, shml.acks);
    shml.acks = 0;
}

SHML_HOT void shml_write_ack(uint64_t id) {
    // Only acks of the current batch may share a record.
    if (id != shml.first_ack + shml.acks || shml.first_ack < shml.batch_first) {
        shml_write_acks();
        shml.first_ack = id;
    }
    shml.acks++;
}

SHML_FN void shml_write_fail(uint64_t id, shamal_cause cause, shamal_str reason) {
    shml_write_acks();
    uint8_t *body = shml_record(SHML_FAIL, cause, 0, 8 + reason.size);
    shml_store64(body, id);
    memcpy(body + 8, reason.data, reason.size);
}

SHML_CALLED void shamal_flush(void) {
    shml_write_acks();
    size_t size = shml.out.size;
    shml.out.size = shml.mark = 0;
    if (size > 0) shml_host_output(shml.out.data, size);
}

// Counting from the mark keeps a basic tuple's emits together, so that a failure can drop them.
SHML_HOT void shml_flush_if_full(void) {
    if (__builtin_expect(shml.out.size - shml.mark >= SHML_FLUSH_AT, 0)) shamal_flush();
}

// ---- Settling

SHML_FN shml_slot *shml_slot_at(uint32_t link) { return (shml_slot *)shml.slots.data + (link - 1); }

// Returns the slot of a rich bolt's tuple, or NULL if the tuple is gone.
SHML_FN shml_slot *shml_find_slot(shamal_tuple in) {
    return in.shml_slot != 0 && shml_slot_at(in.shml_slot)->id == in.shml_id ? shml_slot_at(in.shml_slot) : NULL;
}

SHML_FN void shml_keep(shamal_tuple *in, size_t size) {
    if (shml.spare_slots == 0) {
        shml_slot spare = {0, NULL, 0, 0, false};
        shml_append(&shml.slots, &spare, sizeof spare);
        shml.spare_slots = (uint32_t)(shml.slots.size / sizeof spare);
    }
    shml_slot *slot = shml_slot_at(shml.spare_slots);
    shml_slot kept = {in->shml_id, (uint8_t *)malloc(size), shml.input, 0, false};
    if (!kept.copy) shml_out_of_memory(size);
    shml_copy(kept.copy, in->shml_at, size);
    in->shml_at = kept.copy;
    in->shml_slot = shml.spare_slots;
    shml.spare_slots = slot->next;
    *slot = kept;
}

// The copy stays until the user's function returns, so that a view of it outlives the ack.
SHML_FN void shml_release(shamal_tuple in) {
    shml_slot *slot = shml_find_slot(in);
    if (!slot || slot->settled) return; // The host reports a second settlement.
    slot->settled = true;
    slot->next = shml.settled_slots;
    shml.settled_slots = in.shml_slot;
}

SHML_FN void shml_free_settled(void) {
    while (shml.settled_slots != 0) {
        uint32_t link = shml.settled_slots;
        shml_slot *slot = shml_slot_at(link);
        shml.settled_slots = slot->next;
        free(slot->copy);
        slot->id = 0;
        slot->next = shml.spare_slots;
        shml.spare_slots = link;
    }
}

SHML_FN uint64_t shml_id_of(shamal_tuple in) {
    if (in.shml_id == 0) shml_stop("only an input tuple can be anchored to, extended or settled");
    if (shml.role == SHML_BASIC && in.shml_id != shml.current)
        shml_stop("a basic bolt's tuple is settled when execute returns: use SHAMAL_RICH_BOLT to keep one");
    return in.shml_id;
}

SHML_FN void shml_fail(shamal_tuple in, shamal_cause cause, shamal_str reason) {
    uint64_t id = shml_id_of(in);
    if (shml.failed && id == shml.current) return; // The first reason stands.
    if (shml.http.asking && id == shml.current) {
        // It fails in its turn, after the tuples before it.
        shml.failed = shml.http.asking->failed = true;
        shml.http.asking->cause = cause;
        shml_append(&shml.http.asking->reason, reason.data, reason.size);
        return;
    }
    if (shml.role == SHML_BASIC) {
        shml.out.size = shml.mark;
        shml.failed = true;
        shml.plain = false;
    }
    shml_release(in);
    shml_write_fail(id, cause, reason);
    if (shml.component->state) shamal_flush(); // A late fail would not undo the tuple's writes.
    else shml_flush_if_full();
}

SHML_FN void shamal_fail(shamal_tuple in, shamal_cause cause, const char *format, ...) {
    va_list args;
    va_start(args, format);
    shml.reason_size = shml_format(shml.reason, SHML_MAX_REASON, format, args);
    va_end(args);
    shml_fail(in, cause, shml_said());
}

SHML_FN void shamal_ack(shamal_tuple in) {
    if (shml.role != SHML_RICH) shml_stop("shamal_ack is for SHAMAL_RICH_BOLT: a basic bolt acks by returning");
    if (shml.http.asking) shml_stop("a bolt cannot ack in request: do it in execute");
    if (shml.failed) {
        // Its emits may have been dropped, so an ack could lose it.
        shml_fail(in, SHAMAL_UNAVAILABLE, shamal_cstr("it was acked together with a tuple that has a bad field"));
        return;
    }
    shml_write_ack(shml_id_of(in));
    shml_release(in);
    shml_flush_if_full();
}

SHML_FN void shamal_extend(shamal_tuple in) {
    uint64_t id = shml_id_of(in);
    if (shml.failed && id == shml.current) return;
    shml_store64(shml_record(SHML_EXTEND, 0, 0, 8), id);
    shamal_flush();
}

SHML_FN void shamal_panic(const char *format, ...) {
    va_list args;
    va_start(args, format);
    shml.reason_size = shml_format(shml.reason, SHML_MAX_REASON, format, args);
    va_end(args);
    shml_stop("");
}

SHML_COLD SHML_NORETURN void shml_assert_failed(const char *test, const char *file, int line, const char *function) {
    shml_say("assertion failed: ");
    shml_say(test);
    shml_say(", in ");
    shml_say(function);
    shml_say(" at ");
    shml_say(file);
    shml_say(":");
    shml_say_number((size_t)line);
    shml_stop("");
}

// ---- Decoding msgpack, which the host has validated

// `number` is a scalar's bits (a float's as a double), a count of elements or entries, or a
// size in bytes. `body` follows the header, and for an extension its type.
typedef struct {
    uint64_t number;
    const uint8_t *body;
    shamal_kind kind;
} shml_head;

SHML_HOT shml_head shml_make_head(shamal_kind kind, uint64_t number, const uint8_t *body) {
    shml_head head = {number, body, kind};
    return head;
}

// Reads a header whose tag is followed by a big-endian number of `width` bytes.
SHML_FN shml_head shml_wide_head(shamal_kind kind, const uint8_t *at, unsigned width) {
    uint64_t number = 0;
    for (unsigned i = 1; i <= width; i++) number = number << 8 | at[i];
    return shml_make_head(kind, number, at + 1 + width + (kind == SHAMAL_EXT));
}

SHML_FN shml_head shml_number_head(const uint8_t *at) {
    unsigned tag = *at, width = 1U << (tag & 3);
    shml_head head = shml_wide_head(tag < 0xcc ? SHAMAL_FLOAT : SHAMAL_INT, at, width);
    if (tag == 0xca) {
        float narrow;
        memcpy(&narrow, &head.number, 4);
        double wide = narrow;
        memcpy(&head.number, &wide, 8);
    } else if (tag >= 0xd0) {
        uint64_t sign = (uint64_t)1 << (8 * width - 1);
        head.number = (head.number ^ sign) - sign;
    } else if (tag == 0xcf && head.number > INT64_MAX) {
        head.kind = SHAMAL_UINT;
    }
    return head;
}

SHML_CALLED shml_head shml_long_head(const uint8_t *at) {
    unsigned tag = *at;
    if (tag >= 0xe0) return shml_make_head(SHAMAL_INT, (uint64_t)tag - 256, at + 1);
    if (tag >= 0xde) return shml_wide_head(SHAMAL_MAP, at, 2U << (tag - 0xde));
    if (tag >= 0xdc) return shml_wide_head(SHAMAL_ARRAY, at, 2U << (tag - 0xdc));
    if (tag >= 0xd9) return shml_wide_head(SHAMAL_STRING, at, 1U << (tag - 0xd9));
    if (tag >= 0xd4) return shml_make_head(SHAMAL_EXT, 1U << (tag - 0xd4), at + 2);
    if (tag >= 0xca) return shml_number_head(at);
    if (tag >= 0xc7) return shml_wide_head(SHAMAL_EXT, at, 1U << (tag - 0xc7));
    if (tag >= 0xc4) return shml_wide_head(SHAMAL_BYTES, at, 1U << (tag - 0xc4));
    return shml_make_head(tag == 0xc0 ? SHAMAL_NIL : SHAMAL_BOOL, tag & 1, at + 1);
}

SHML_HOT shml_head shml_read_head(const uint8_t *at) {
    unsigned tag = *at;
    if (tag < 0x80) return shml_make_head(SHAMAL_INT, tag, at + 1);
    if (tag < 0xa0) return shml_make_head(tag < 0x90 ? SHAMAL_MAP : SHAMAL_ARRAY, tag & 15, at + 1);
    if (tag < 0xc0) return shml_make_head(SHAMAL_STRING, tag & 31, at + 1);
    if (tag == 0xd9) return shml_make_head(SHAMAL_STRING, at[1], at + 2);
    return shml_long_head(at);
}

SHML_HOT shamal_str shml_body(shml_head head) { return shamal_view(head.body, (size_t)head.number); }

SHML_CALLED const uint8_t *shml_skip_any(const uint8_t *at) {
    for (size_t left = 1; left > 0; left--) {
        shml_head head = shml_read_head(at);
        at = head.body;
        if (head.kind == SHAMAL_ARRAY) left += (size_t)head.number;
        else if (head.kind == SHAMAL_MAP) left += 2 * (size_t)head.number;
        else if (head.kind >= SHAMAL_STRING) at += head.number;
    }
    return at;
}

SHML_HOT const uint8_t *shml_skip(const uint8_t *at) {
    if ((*at & 0xe0) == 0xa0) return at + 1 + (*at & 31);
    if (*at < 0x80) return at + 1;
    return *at >= 0xca && *at <= 0xd3 ? at + 1 + (1U << (*at & 3)) : shml_skip_any(at);
}

// Returns the key that is `name`, among `count` entries, or NULL.
SHML_HOT const uint8_t *shml_find_key(const uint8_t *at, uint64_t count, shamal_str name) {
    for (; count > 0; count--) {
        shml_head key = shml_read_head(at);
        if (key.kind == SHAMAL_STRING && shml_same(shml_body(key), name)) return at;
        at = shml_skip(key.kind == SHAMAL_STRING ? key.body + key.number : shml_skip_any(at));
    }
    return NULL;
}

// ---- Reading

SHML_CALLED void shml_check_kept(uint64_t id, uint32_t slot) {
    shamal_value value = {NULL, NULL, id, slot};
    if (!shml_find_slot(value)) shml_stop("a tuple was read after it was settled: copy what you need to keep");
}

SHML_HOT void shml_check_live(shamal_value value) {
    if (value.shml_id != shml.current && value.shml_id != 0) shml_check_kept(value.shml_id, value.shml_slot);
}

SHML_HOT shml_head shml_head_of(shamal_value value) {
    shml_check_live(value);
    return shml_read_head(value.shml_at);
}

SHML_FN bool shml_holds(shml_buffer block, const uint8_t *at) {
    return (uintptr_t)at - (uintptr_t)block.data < block.size;
}

SHML_FN bool shml_is_state(shamal_value value) {
    const shml_buffer *full = (const shml_buffer *)shml.reads.full.data;
    for (size_t i = 0; i < shml.reads.full.size / sizeof *full; i++)
        if (shml_holds(full[i], value.shml_at)) return true;
    return shml_holds(shml.reads.block, value.shml_at);
}

SHML_COLD void shml_say_field(shamal_value owner, shamal_str name) {
    if (shml_is_state(owner)) shml_say("state ");
    else if (owner.shml_id == 0) shml_say("config ");
    shml_say("field \"");
    shml_say_str(name);
    shml_say("\"");
}

// Rejects the value's tuple with what has been said.
SHML_COLD void shml_reject(shamal_value value) {
    if (value.shml_id == 0) shml_stop("");
    shamal_str reason = shml_said();
    shml_fail(value, SHAMAL_REJECT, reason);
    shml.failed = true;
    if (value.shml_id == shml.current) return;
    // The bolt's state already counts on this tuple, so it cannot go on.
    shamal_flush();
    shml.reason_size = reason.size;
    shml_stop(", in a tuple that was kept: read each field in execute first");
}

SHML_COLD void shml_mistyped(shamal_value value, const char *wanted) {
    static const char *const kinds[] = {"nil",      "a boolean", "an integer", "an integer", "a float",
                                        "a string", "bytes",     "an array",   "a map",      "an extension"};
    if (value.shml_key) shml_say_field(value, shml_body(shml_read_head(value.shml_key)));
    else shml_say("the tuple");
    shml_say(" has ");
    shml_say(kinds[shml_read_head(value.shml_at).kind]);
    shml_say(" in place of ");
    shml_say(wanted);
    shml_reject(value);
}

SHML_COLD void shml_missing(shamal_value map, shml_head head, shamal_str name) {
    shml_say_field(map, name);
    shml_say(head.number > 0 ? " is missing (found: " : " is missing (found: nothing");
    const uint8_t *at = head.body;
    for (uint64_t i = 0; i < head.number && i < 16; i++, at = shml_skip_any(shml_skip_any(at))) {
        shml_head key = shml_read_head(at);
        shml_say(i > 0 ? ", " : "");
        shml_say_str(key.kind == SHAMAL_STRING && key.number <= 64 ? shml_body(key) : shamal_cstr("..."));
    }
    shml_say(head.number > 16 ? ", ...)" : ")");
    shml_reject(map);
}

// Returns the value's header, or an empty one if it is of another kind.
SHML_HOT shml_head shml_expect(shamal_value value, shamal_kind kind, const char *wanted) {
    shml_head head = shml_head_of(value);
    if (__builtin_expect(head.kind == kind, 1)) return head;
    shml_mistyped(value, wanted);
    return shml_make_head(kind, 0, value.shml_at + 1);
}

SHML_HOT bool shamal_ok(void) { return !shml.failed; }

SHML_FN bool shamal_has(shamal_value map, const char *name) {
    shml_head head = shml_expect(map, SHAMAL_MAP, "a map");
    return shml_find_key(head.body, head.number, shamal_cstr(name)) != NULL;
}

SHML_FN shamal_value shml_get(shamal_value map, shamal_str wanted) {
    shml_head head = shml_expect(map, SHAMAL_MAP, "a map");
    const uint8_t *key = shml_find_key(head.body, head.number, wanted);
    if (!key) shml_missing(map, head, wanted);
    map.shml_key = key;
    map.shml_at = key ? shml_read_head(key).body + wanted.size : (const uint8_t *)"\xc0";
    return map;
}

SHML_HOT shamal_value shamal_get(shamal_value map, const char *name) { return shml_get(map, shamal_cstr(name)); }
SHML_FN shamal_kind shamal_kind_of(shamal_value value) { return shml_head_of(value).kind; }
SHML_HOT shamal_str shamal_as_string(shamal_value value) {
    return shml_body(shml_expect(value, SHAMAL_STRING, "a string"));
}
SHML_FN shamal_str shamal_as_bytes(shamal_value value) { return shml_body(shml_expect(value, SHAMAL_BYTES, "bytes")); }
SHML_FN bool shamal_as_bool(shamal_value value) { return shml_expect(value, SHAMAL_BOOL, "a boolean").number != 0; }

SHML_FN shamal_str shamal_as_ext(shamal_value value, int8_t *type) {
    shml_head head = shml_expect(value, SHAMAL_EXT, "an extension");
    *type = (int8_t)head.body[-1];
    return shml_body(head);
}

SHML_FN shamal_str shamal_as_raw(shamal_value value) {
    shml_check_live(value);
    return shamal_view(value.shml_at, (size_t)(shml_skip(value.shml_at) - value.shml_at));
}

SHML_FN double shamal_as_float(shamal_value value) {
    shml_head head = shml_head_of(value);
    double number = 0;
    if (head.kind == SHAMAL_FLOAT) memcpy(&number, &head.number, 8);
    else if (head.kind == SHAMAL_INT) number = (double)(int64_t)head.number;
    else if (head.kind == SHAMAL_UINT) number = (double)head.number;
    else shml_mistyped(value, "a number");
    return number;
}

// Says whether the value is a float with no fraction, from low to below high.
SHML_FN bool shml_is_whole(shamal_value value, double low, double high) {
    if (shamal_kind_of(value) != SHAMAL_FLOAT) return false;
    double number = shamal_as_float(value);
    return number >= low && number < high && number == __builtin_trunc(number);
}

SHML_FN int64_t shamal_as_int(shamal_value value) {
    shml_head head = shml_head_of(value);
    if (head.kind == SHAMAL_INT) return (int64_t)head.number;
    if (shml_is_whole(value, (double)INT64_MIN, -(double)INT64_MIN)) return (int64_t)shamal_as_float(value);
    shml_mistyped(value, "a whole number that fits int64");
    return 0;
}

SHML_FN uint64_t shamal_as_uint(shamal_value value) {
    shml_head head = shml_head_of(value);
    if (head.kind == SHAMAL_UINT || (head.kind == SHAMAL_INT && head.number <= INT64_MAX)) return head.number;
    if (shml_is_whole(value, 0, -2 * (double)INT64_MIN)) return (uint64_t)shamal_as_float(value);
    shml_mistyped(value, "a whole number that fits uint64");
    return 0;
}

SHML_HOT shamal_str shamal_get_string(shamal_value map, const char *name) {
    return shamal_as_string(shamal_get(map, name));
}
SHML_HOT shamal_str shamal_get_bytes(shamal_value map, const char *name) {
    return shamal_as_bytes(shamal_get(map, name));
}
SHML_HOT int64_t shamal_get_int(shamal_value map, const char *name) { return shamal_as_int(shamal_get(map, name)); }
SHML_HOT uint64_t shamal_get_uint(shamal_value map, const char *name) { return shamal_as_uint(shamal_get(map, name)); }
SHML_HOT double shamal_get_float(shamal_value map, const char *name) { return shamal_as_float(shamal_get(map, name)); }
SHML_HOT bool shamal_get_bool(shamal_value map, const char *name) { return shamal_as_bool(shamal_get(map, name)); }

SHML_FN shamal_iter shml_walk(shamal_value value, shml_head head) {
    shamal_iter walk = {value, (uint32_t)head.number};
    walk.shml_next.shml_at = head.body;
    return walk;
}

SHML_FN shamal_iter shamal_elements(shamal_value array) {
    return shml_walk(array, shml_expect(array, SHAMAL_ARRAY, "an array"));
}
SHML_FN shamal_iter shamal_entries(shamal_value map) { return shml_walk(map, shml_expect(map, SHAMAL_MAP, "a map")); }

SHML_HOT shamal_value shml_step(shamal_iter *walk) {
    shamal_value value = walk->shml_next;
    shml_check_live(value);
    walk->shml_next.shml_at = shml_skip(value.shml_at);
    return value;
}

SHML_FN bool shamal_next_element(shamal_iter *elements, shamal_value *element) {
    if (elements->left == 0) return false;
    elements->left--;
    *element = shml_step(elements);
    return true;
}

SHML_FN bool shamal_next_entry(shamal_iter *entries, shamal_value *key, shamal_value *value) {
    if (!shamal_next_element(entries, key)) return false;
    *value = shml_step(entries);
    if (shamal_kind_of(*key) == SHAMAL_STRING) value->shml_key = key->shml_at;
    return true;
}

// ---- Encoding msgpack

enum { SHML_MAX_HEAD = 9 };

SHML_HOT uint8_t *shml_byte(uint8_t *to, uint64_t byte) {
    *to = (uint8_t)byte;
    return to + 1;
}

// Writes a tag and a big-endian number. It needs room for SHML_MAX_HEAD, whatever the width.
SHML_FN uint8_t *shml_wide(uint8_t *to, unsigned tag, uint64_t number, unsigned width) {
    shml_store64(shml_byte(to, tag), __builtin_bswap64(number << (64 - 8 * width)));
    return to + 1 + width;
}

// Writes the shortest of the forms whose tags start at tag8, the one for a single byte.
SHML_CALLED uint8_t *shml_shortest(uint8_t *to, unsigned tag8, uint64_t number) {
    unsigned step = (unsigned)((number > UINT8_MAX) + (number > UINT16_MAX) + (number > UINT32_MAX));
    return shml_wide(to, tag8 + step, number, 1U << step);
}

SHML_FN uint8_t *shml_negative(uint8_t *to, int64_t number) {
    if (number >= -32) return shml_byte(to, (uint64_t)number);
    unsigned step = (unsigned)((number < INT8_MIN) + (number < INT16_MIN) + (number < INT32_MIN));
    return shml_wide(to, 0xd0 + step, (uint64_t)number, 1U << step);
}

SHML_HOT uint8_t *shml_string(uint8_t *to, shamal_str text) {
    to = text.size < 32 ? shml_byte(to, 0xa0 | text.size) : shml_shortest(to, 0xd9, text.size);
    return shml_copy(to, text.data, text.size);
}

SHML_FN uint8_t *shml_container(uint8_t *to, shml_level level) {
    uint32_t count = level.is_array ? level.items : level.items / 2;
    if (count < 16) return shml_byte(to, (level.is_array ? 0x90 : 0x80) | count);
    unsigned is_long = count > UINT16_MAX;
    return shml_wide(to, (level.is_array ? 0xdc : 0xde) + is_long, count, 2U << is_long);
}

// ---- The draft

// Writes the name, and returns room for a header and `size` bytes.
SHML_HOT uint8_t *shml_field(const char *name, size_t size) {
    if (!name) {
        if (shml.outer.size == 0) shml_stop("a tuple's field needs a name");
        shml.level.items++;
        return shml_reserve(&shml.draft, SHML_MAX_HEAD + size);
    }
    if (shml.level.is_array) shml_stop("an array's element has no name: pass NULL, or call shamal_end first");
    shamal_str key = shamal_cstr(name);
    shml.level.items += 2;
    return shml_string(shml_reserve(&shml.draft, SHML_MAX_HEAD + key.size + SHML_MAX_HEAD + size), key);
}

SHML_HOT void shamal_put_string(const char *name, shamal_str text) {
    shml_commit(&shml.draft, shml_string(shml_field(name, text.size), text));
}

SHML_HOT void shamal_put_cstr(const char *name, const char *text) { shamal_put_string(name, shamal_cstr(text)); }

SHML_HOT void shamal_put_bytes(const char *name, shamal_str bytes) {
    uint8_t *to = shml_shortest(shml_field(name, bytes.size), 0xc4, bytes.size);
    shml_commit(&shml.draft, shml_copy(to, bytes.data, bytes.size));
}

SHML_HOT void shamal_put_uint(const char *name, uint64_t number) {
    uint8_t *to = shml_field(name, 0);
    shml_commit(&shml.draft, number < 128 ? shml_byte(to, number) : shml_shortest(to, 0xcc, number));
}

SHML_HOT void shamal_put_int(const char *name, int64_t number) {
    if (number >= 0) shamal_put_uint(name, (uint64_t)number);
    else shml_commit(&shml.draft, shml_negative(shml_field(name, 0), number));
}

SHML_HOT void shamal_put_float(const char *name, double number) {
    shml_commit(&shml.draft, shml_wide(shml_field(name, 0), 0xcb, shml_load64((const uint8_t *)&number), 8));
}

SHML_HOT void shamal_put_bool(const char *name, bool truth) {
    shml_commit(&shml.draft, shml_byte(shml_field(name, 0), truth ? 0xc3 : 0xc2));
}

SHML_HOT void shamal_put_nil(const char *name) { shml_commit(&shml.draft, shml_byte(shml_field(name, 0), 0xc0)); }

SHML_FN void shamal_put_ext(const char *name, int8_t type, shamal_str bytes) {
    uint8_t *to = shml_field(name, bytes.size);
    bool is_fixed = bytes.size <= 16 && __builtin_popcountl(bytes.size) == 1;
    to = is_fixed ? shml_byte(to, 0xd4U + (unsigned)__builtin_ctzl(bytes.size)) : shml_shortest(to, 0xc7, bytes.size);
    shml_commit(&shml.draft, shml_copy(shml_byte(to, (uint8_t)type), bytes.data, bytes.size));
}

SHML_FN void shamal_put_raw(const char *name, shamal_str msgpack) {
    shml_commit(&shml.draft, shml_copy(shml_field(name, msgpack.size), msgpack.data, msgpack.size));
}

SHML_FN void shamal_put_value(const char *name, shamal_value value) { shamal_put_raw(name, shamal_as_raw(value)); }

SHML_FN void shamal_put_rest(shamal_value map) {
    if (shml.outer.size != 0) shml_stop("shamal_put_rest is for a tuple's own fields: call shamal_end first");
    uint32_t named = shml.level.items / 2;
    shamal_value key, value;
    for (shamal_iter entries = shamal_entries(map); shamal_next_entry(&entries, &key, &value);) {
        if (shml_find_key(shml.draft.data, named, shamal_as_string(key))) continue;
        shml_append(&shml.draft, key.shml_at, (size_t)(entries.shml_next.shml_at - key.shml_at));
        shml.level.items += 2;
    }
}

SHML_FN void shml_begin(uint8_t *header, bool is_array) {
    shml_commit(&shml.draft, header + 1); // One byte is header enough for most.
    memcpy(shml_reserve(&shml.outer, sizeof shml.level), &shml.level, sizeof shml.level);
    shml.outer.size += sizeof shml.level;
    shml_level inner = {shml.draft.size - 1, 0, is_array};
    shml.level = inner;
}

SHML_HOT void shamal_begin_array(const char *name) { shml_begin(shml_field(name, 0), true); }
SHML_HOT void shamal_begin_map(const char *name) { shml_begin(shml_field(name, 0), false); }

SHML_FN void shamal_end(void) {
    if (shml.outer.size == 0) shml_stop("shamal_end has no array or map to end");
    if (!shml.level.is_array && shml.level.items % 2 != 0) shml_stop("a map ends with a key that has no value");
    uint8_t head[SHML_MAX_HEAD];
    size_t extra = (size_t)(shml_container(head, shml.level) - head) - 1;
    shml_reserve(&shml.draft, extra);
    uint8_t *start = shml.draft.data + shml.level.start;
    if (extra > 0) memmove(start + extra, start, shml.draft.size - shml.level.start);
    shml_copy(start, head, extra + 1);
    shml.draft.size += extra;
    shml.outer.size -= sizeof shml.level;
    memcpy(&shml.level, shml.outer.data + shml.outer.size, sizeof shml.level);
}

SHML_HOT void shml_clear_draft(void) {
    shml.draft.size = shml.links.size = shml.outer.size = 0;
    shml.level.items = shml.route = 0;
    shml.level.is_array = false;
}

// ---- Routing and emitting

// Returns a declared stream, whose name is NULL after the last.
SHML_FN shamal_stream shml_stream_at(int32_t index) {
    const shamal_component *component = shml.component;
    shamal_stream own = {"default", component->fields}, none = {NULL, NULL};
    if ((component->fields || !component->streams) && index-- == 0) return own;
    return component->streams ? component->streams[index] : none;
}

SHML_FN int32_t shml_find_stream(const char *name) {
    for (int32_t i = 0; shml_stream_at(i).name; i++)
        if (strcmp(shml_stream_at(i).name, name) == 0) return i;
    return -1;
}

SHML_COLD SHML_NORETURN void shml_undeclared(const char *stream) {
    shml_say("emit on stream \"");
    shml_say(stream);
    for (int32_t i = 0; shml_stream_at(i).name; i++) {
        shml_say(i == 0 ? "\", but the component declares: " : ", ");
        shml_say(shml_stream_at(i).name);
    }
    shml_stop("");
}

SHML_FN void shamal_to_stream(const char *stream) {
    int32_t index = shml_find_stream(stream);
    if (index < 0) shml_undeclared(stream);
    shml.stream = (uint32_t)index;
    shml.route |= SHML_HAS_STREAM;
}

SHML_FN void shamal_to_task(uint32_t task) {
    shml.task = task == SHML_ANY_TASK ? task - 1 : task; // -1 must be refused, and not mean any task.
    shml.route |= SHML_HAS_TASK;
}

SHML_FN void shamal_anchor(shamal_tuple in) {
    uint64_t id = shml_id_of(in);
    shml_append(&shml.links, &id, sizeof id);
    shml.route |= SHML_HAS_LINKS;
}

SHML_FN void shamal_untracked(void) { shml.route |= SHML_UNTRACKED; }

// Adds a record of the draft: its task, `count`, room for `gap` bytes, its links and its tuple.
SHML_FN uint8_t *shml_write_draft(uint32_t op, uint32_t flag, size_t count, size_t gap) {
    if (!(shml.route & SHML_HAS_STREAM) && shml.default_stream < 0) shml_undeclared("default");
    uint8_t head[SHML_MAX_HEAD];
    size_t head_size = (size_t)(shml_container(head, shml.level) - head);
    uint32_t stream = shml.route & SHML_HAS_STREAM ? shml.stream : (uint32_t)shml.default_stream;
    uint8_t *body = shml_record(op, flag, stream, 8 + gap + shml.links.size + head_size + shml.draft.size);
    shml_store32(body, shml.route & SHML_HAS_TASK ? shml.task : SHML_ANY_TASK);
    shml_store32(body + 4, (uint32_t)count);
    uint8_t *tuple = shml_copy(body + 8 + gap, shml.links.data, shml.links.size);
    shml_copy(shml_copy(tuple, head, head_size), shml.draft.data, shml.draft.size);
    return body + 8;
}

SHML_FN void shml_require_next(const char *function) {
    if (shml.call == SHML_NEXT) return;
    shml_say(function);
    shml_stop(" is allowed only in a spout's next");
}

SHML_FN void shml_take_room(void) {
    shml.room -= shml.room > 0;
    shml.sent = true;
}

SHML_FN void shml_emit_message(void) {
    shml_require_next("a spout's shamal_emit");
    bool has_id = (shml.route & SHML_HAS_ID) != 0, untracked = (shml.route & SHML_UNTRACKED) != 0;
    if (has_id && untracked) shml_stop("an untracked message cannot have an id: it gets no verdict");
    uint32_t tracking = has_id ? 2 : !untracked;
    shml_store64(shml_write_draft(SHML_MESSAGE, tracking, shml.links.size, 8), has_id ? shml.message_id : 0);
    shml_take_room();
}

SHML_FN void shml_emit_tuple(void) {
    if (shml.call < SHML_EXECUTE || shml.call > SHML_FINISH) shml_stop("a bolt cannot emit in open or close");
    if (shml.http.asking) shml_stop("a bolt cannot emit in request: do it in execute");
    if (!(shml.route & (SHML_HAS_LINKS | SHML_UNTRACKED))) {
        if (shml.role == SHML_RICH) shml_stop("a rich bolt calls shamal_anchor or shamal_untracked before each emit");
        if (shml.current != 0) shml_append(&shml.links, &shml.current, sizeof shml.current);
    }
    if (shml.role == SHML_RICH) shml_write_acks(); // The host must see an ack that came before its anchor.
    shml_write_draft(SHML_EMIT, 0, shml.links.size / 8, 0);
}

SHML_CALLED void shml_emit_routed(void) {
    if (shml.failed) return;
    if (shml.outer.size != 0) shml_stop("an array or map is still open: call shamal_end before shamal_emit");
    if (shml.role == SHML_SPOUT) shml_emit_message();
    else shml_emit_tuple();
}

SHML_FN void shamal_emit(void) {
    if (shml.plain && (shml.route | shml.outer.size | shml.level.items / 32) == 0) {
        // The usual emit has a fixed start: any task, one anchor and a short map.
        size_t size = shml.draft.size;
        uint8_t *to = shml_reserve(&shml.out, 25 + size);
        shml_header(to, SHML_EMIT, 0, (uint32_t)shml.default_stream, 17 + size);
        shml_store64(to + 8, (uint64_t)1 << 32 | SHML_ANY_TASK);
        shml_store64(to + 16, shml.current);
        shml_commit(&shml.out, shml_copy(shml_byte(to + 24, 0x80 | shml.level.items / 2), shml.draft.data, size));
        shml.draft.size = shml.level.items = 0;
    } else {
        shml_emit_routed();
        shml_clear_draft();
    }
    shml_flush_if_full();
}

// ---- State

SHML_COLD SHML_NORETURN void shml_no_state(void) {
    shml_stop(shml.component->state ? "a bolt cannot use state in request: do it in execute"
                                    : "state is not declared: add `.state = true` to the bolt");
}

SHML_HOT void shml_require_state(void) {
    if (__builtin_expect(!shml.component->state || shml.http.asking, 0)) shml_no_state();
}

SHML_COLD void shml_add_block(size_t size) {
    shml_buffer last = shml.reads.block, block = {NULL, 0, 0};
    memcpy(shml_reserve(&shml.reads.full, sizeof last), &last, sizeof last);
    shml.reads.full.size += sizeof last;
    shml_grow(&block, last.size + size);
    shml.reads.block = block;
}

// Returns where at least `size` bytes can be read to.
SHML_HOT uint8_t *shml_read_room(size_t size) {
    if (__builtin_expect(shml.reads.block.capacity - shml.reads.block.size < size, 0)) shml_add_block(size);
    return shml.reads.block.data + shml.reads.block.size;
}

SHML_COLD void shml_free_blocks(void) {
    const shml_buffer *full = (const shml_buffer *)shml.reads.full.data;
    for (size_t i = 0; i < shml.reads.full.size / sizeof *full; i++) free(full[i].data);
    shml.reads.full.size = 0;
}

SHML_HOT void shml_forget_reads(void) {
    shml.reads.block.size = 0;
    if (__builtin_expect(shml.reads.full.size != 0, 0)) shml_free_blocks();
}

// The name is kept before the value, as in a map, for the message of a mistyped read.
SHML_FN bool shamal_state_get_named(shamal_str name, shamal_value *value) {
    shml_require_state();
    for (size_t size = SHML_SMALL_VALUE;;) {
        uint8_t *key = shml_read_room(SHML_MAX_HEAD + name.size + size), *to = shml_string(key, name);
        size_t room = shml.reads.block.capacity - (size_t)(to - shml.reads.block.data);
        size = shml_host_state_get(name.data, name.size, to, room);
        if (size > room) continue;
        if (size == 0) *to = 0xc0; // A caller that ignores the answer reads nil.
        shml_commit(&shml.reads.block, to + size + (size == 0));
        shamal_value read = {to, key, shml.current, shml.current_slot};
        *value = read;
        return size != 0;
    }
}

SHML_HOT bool shamal_state_get(const char *name, shamal_value *value) {
    return shamal_state_get_named(shamal_cstr(name), value);
}

SHML_HOT int64_t shamal_state_get_int(const char *name, int64_t if_absent) {
    shamal_value value;
    return shamal_state_get(name, &value) ? shamal_as_int(value) : if_absent;
}

SHML_HOT double shamal_state_get_float(const char *name, double if_absent) {
    shamal_value value;
    return shamal_state_get(name, &value) ? shamal_as_float(value) : if_absent;
}

// A failed tuple's fail has been handed over, so nothing would undo a write that came after it.
SHML_HOT void shml_state_put(shamal_str name, const uint8_t *value, size_t size, int64_t ttl_ms) {
    shml_require_state();
    if (!shml.failed) shml_host_state_put(name.data, name.size, value, size, ttl_ms);
}

SHML_FN void shml_save(int64_t ttl_ms) {
    if (shml.outer.size != 0 && !shml.failed) shml_stop("an array or map is still open: call shamal_end before saving");
    const uint8_t *at = shml.draft.data;
    for (uint32_t left = shml.failed ? 0 : shml.level.items / 2; left > 0; left--) {
        shml_head name = shml_read_head(at);
        const uint8_t *value = name.body + name.number;
        at = left == 1 ? shml.draft.data + shml.draft.size : shml_skip(value);
        shml_state_put(shml_body(name), value, (size_t)(at - value), ttl_ms);
    }
    shml_clear_draft();
}

SHML_FN void shamal_state_save(void) { shml_save(0); }
SHML_FN void shamal_state_save_for(int64_t milliseconds) { shml_save(milliseconds < 1 ? 1 : milliseconds); }

SHML_FN void shamal_state_save_named(shamal_str name, int64_t milliseconds) {
    if (!shml.failed) {
        if (shml.outer.size != 0 || shml.level.items != 2)
            shml_stop("shamal_state_save_named needs a draft of one whole field");
        const uint8_t *value = shml_skip(shml.draft.data), *end = shml.draft.data + shml.draft.size;
        shml_state_put(name, value, (size_t)(end - value), milliseconds < 0 ? 1 : milliseconds);
    }
    shml_clear_draft();
}

SHML_FN void shamal_state_delete_named(shamal_str name) { shml_state_put(name, NULL, 0, 0); }
SHML_HOT void shamal_state_delete(const char *name) { shamal_state_delete_named(shamal_cstr(name)); }

SHML_FN shamal_keys shamal_state_keys(void) {
    shml_require_state();
    shamal_keys keys = {++shml.reads.walks, false, false};
    return keys;
}

SHML_FN bool shamal_next_key(shamal_keys *keys, shamal_value *key) {
    if (keys->shml_walk != shml.reads.walks) shml_stop("walks over keys cannot be nested: end one first");
    shml_forget_reads();
    for (size_t size = SHML_SMALL_VALUE; !keys->shml_ended;) {
        uint8_t *to = shml_read_room(size);
        size = shml_host_state_next(!keys->shml_started, to, shml.reads.block.capacity);
        keys->shml_ended = size == 0;
        if (size == 0 || size > shml.reads.block.capacity) continue;
        shml.reads.block.size = size;
        shamal_value read = {to, NULL, 0, 0};
        *key = read;
        keys->shml_started = true;
        return true;
    }
    return false;
}

// ---- Spouts

SHML_FN uint32_t shamal_room(void) { return shml.room; }

SHML_FN void shamal_cursor(shamal_str cursor) {
    shml_require_next("shamal_cursor");
    if (cursor.size > SHML_MAX_CURSOR) {
        shml_say("a cursor has ");
        shml_say_number(cursor.size);
        shml_stop(" bytes, and the limit is 65536");
    }
    shml.links.size = 0;
    shml_append(&shml.links, cursor.data, cursor.size);
}

SHML_FN void shamal_message_id(uint64_t id) {
    shml_require_next("shamal_message_id");
    shml.message_id = id;
    shml.route |= SHML_HAS_ID;
}

SHML_FN void shamal_bad_input(const char *origin, const char *reason, shamal_str raw) {
    shml_require_next("shamal_bad_input");
    shamal_str parts[] = {shamal_view(shml.links.data, shml.links.size), shamal_cstr(origin), shamal_cstr(reason), raw};
    uint8_t *to = shml_record(SHML_BAD_INPUT, 0, 0, 12 + parts[0].size + parts[1].size + parts[2].size + raw.size);
    for (int i = 0; i < 3; i++, to += 4) shml_store32(to, (uint32_t)parts[i].size);
    for (int i = 0; i < 4; i++) to = shml_copy(to, parts[i].data, parts[i].size);
    shml_take_room();
    shml_clear_draft();
    shml_flush_if_full();
}

SHML_FN void shamal_progress(uint64_t done, uint64_t total) {
    shml_require_next("shamal_progress");
    uint8_t *body = shml_record(SHML_PROGRESS, 0, 0, 16);
    shml_store64(body, done);
    shml_store64(body + 8, total);
    shml_flush_if_full();
}

SHML_FN void shamal_wait(uint32_t milliseconds) {
    shml_require_next("shamal_wait");
    shml.wait = milliseconds > INT32_MAX ? INT32_MAX : (int32_t)milliseconds;
    shml.waits = true;
}

SHML_FN void shamal_end_input(void) {
    shml_require_next("shamal_end_input");
    shml.ended = true;
}

// ---- Context, logs and metrics

SHML_FN shamal_value shamal_context(void) {
    if (!shml.context.data) shml_stop("there is no context or config before open");
    shamal_value context = {shml.context.data, NULL, 0, 0};
    return context;
}

SHML_FN shamal_value shamal_config(void) { return shamal_get(shamal_context(), "config"); }

SHML_FN shamal_value shamal_input(shamal_tuple in) {
    shml_check_live(in);
    uint32_t index = shml_id_of(in) == shml.current ? shml.input : shml_slot_at(in.shml_slot)->input;
    shamal_iter inputs = shamal_elements(shamal_get(shamal_context(), "inputs"));
    for (; index > 0; index--) shml_step(&inputs);
    return inputs.shml_next;
}

SHML_FN uint32_t shamal_direct_tasks(const char *stream) {
    if (!shamal_has(shamal_context(), "direct_tasks")) return 0;
    shamal_value tasks = shamal_get(shamal_context(), "direct_tasks");
    return shamal_has(tasks, stream) ? (uint32_t)shamal_get_uint(tasks, stream) : 0;
}

SHML_FN shamal_str shamal_resume_cursor(void) {
    return shamal_has(shamal_context(), "cursor") ? shamal_get_bytes(shamal_context(), "cursor") : shamal_cstr("");
}

SHML_FN void shamal_log(shamal_level level, const char *format, ...) {
    char line[SHML_MAX_LINE];
    va_list args;
    va_start(args, format);
    size_t size = shml_format(line, sizeof line, format, args);
    va_end(args);
    shml_host_log((int)level, line, size);
}

SHML_FN void shml_write_metric(const char *name, bool is_gauge, double value) {
    shamal_str text = shamal_cstr(name);
    uint8_t *body = shml_record(SHML_METRIC, is_gauge, 0, 8 + text.size);
    memcpy(body, &value, 8);
    shml_copy(body + 8, text.data, text.size);
}

SHML_FN shml_metric *shml_find_metric(const char *name, bool is_gauge) {
    shml_metric *metric = shml.metrics;
    for (; metric < shml.metrics + shml.metric_count; metric++)
        if (metric->is_gauge == is_gauge && strcmp(metric->name, name) == 0) return metric;
    if (shml.metric_count == SHML_MAX_METRICS || strlen(name) > SHML_MAX_METRIC_NAME) return NULL;
    shml.metric_count++;
    metric->is_gauge = is_gauge;
    memcpy(metric->name, name, strlen(name) + 1);
    return metric;
}

// Updates are gathered until the call ends. A bad one goes alone, for the host to warn of.
SHML_FN void shml_update_metric(const char *name, bool is_gauge, double value) {
    bool is_good = __builtin_isfinite(value) && (is_gauge || value >= 0);
    shml_metric *metric = is_good ? shml_find_metric(name, is_gauge) : NULL;
    if (!metric) {
        shml_write_metric(name, is_gauge, value);
        shml_flush_if_full();
        return;
    }
    metric->value = is_gauge || !metric->changed ? value : metric->value + value;
    metric->changed = true;
}

SHML_FN void shamal_count(const char *name, double delta) { shml_update_metric(name, false, delta); }
SHML_FN void shamal_gauge(const char *name, double value) { shml_update_metric(name, true, value); }

SHML_FN void shml_write_metrics(void) {
    for (shml_metric *metric = shml.metrics; metric < shml.metrics + shml.metric_count; metric++) {
        if (metric->changed) shml_write_metric(metric->name, metric->is_gauge, metric->value);
        metric->changed = false;
    }
}

// ---- HTTP

SHML_FN shml_http *shml_request(void) {
    shml.http.started = shml.http.used = true;
    return &shml.http;
}

SHML_FN void shml_clear_request(void) {
    shml.http.url.size = shml.http.method.size = shml.http.headers.size = shml.http.body.size = 0;
    shml.http.header_count = shml.http.timeout = 0;
    shml.http.started = false;
}

SHML_FN shamal_str shml_contents(shml_buffer buffer) { return shamal_view(buffer.data, buffer.size); }

SHML_CALLED void shml_append_string(shml_buffer *buffer, shamal_str text) {
    shml_commit(buffer, shml_string(shml_reserve(buffer, SHML_MAX_HEAD + text.size), text));
}

SHML_FN void shamal_http_url(shamal_str text) { shml_append(&shml_request()->url, text.data, text.size); }
SHML_FN void shamal_http_url_cstr(const char *text) { shamal_http_url(shamal_cstr(text)); }
SHML_FN void shamal_http_body(shamal_str bytes) { shml_append(&shml_request()->body, bytes.data, bytes.size); }
SHML_FN void shamal_http_timeout(uint32_t milliseconds) { shml_request()->timeout = milliseconds; }

SHML_FN int shml_lower(char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; }

SHML_FN void shamal_http_url_escaped(shamal_str text) {
    shml_buffer *url = &shml_request()->url;
    for (size_t i = 0; i < text.size; i++) {
        int c = shml_lower(text.data[i]);
        bool is_plain =
            (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-' || c == '.' || c == '_' || c == '~';
        uint8_t byte = (uint8_t)text.data[i];
        const char *digits = "0123456789ABCDEF", escaped[] = {'%', digits[byte >> 4], digits[byte & 15]};
        shml_append(url, is_plain ? text.data + i : escaped, is_plain ? 1 : sizeof escaped);
    }
}

SHML_FN void shamal_http_method(const char *method) {
    shml_request()->method.size = 0;
    shml_append(&shml.http.method, method, strlen(method));
}

SHML_FN void shamal_http_header(const char *name, shamal_str value) {
    shml_request()->header_count++;
    shml_append_string(&shml.http.headers, shamal_cstr(name));
    shml_append_string(&shml.http.headers, value);
}

SHML_FN void shml_encode_request(shml_buffer *to) {
    const shml_http *request = &shml.http;
    shml_level headers = {0, 2 * request->header_count, false};
    to->size = 0;
    shml_append(to, "\x85", 1);
    shml_append_string(to, shamal_cstr("url"));
    shml_append_string(to, shml_contents(request->url));
    shml_append_string(to, shamal_cstr("method"));
    shml_append_string(to, request->method.size > 0 ? shml_contents(request->method) : shamal_cstr("GET"));
    shml_append_string(to, shamal_cstr("timeout_ms"));
    shml_commit(to, shml_shortest(shml_reserve(to, SHML_MAX_HEAD), 0xcc, request->timeout));
    shml_append_string(to, shamal_cstr("headers"));
    shml_commit(to, shml_container(shml_reserve(to, SHML_MAX_HEAD), headers));
    shml_append(to, request->headers.data, request->headers.size);
    shml_append_string(to, shamal_cstr("body"));
    shml_commit(to, shml_shortest(shml_reserve(to, SHML_MAX_HEAD), 0xc4, request->body.size));
    shml_append(to, request->body.data, request->body.size);
}

SHML_FN shamal_pending shamal_http_send(void) {
    shamal_pending pending = {0};
    // A bad read gives empty text, and a request made of that could hit the wrong resource.
    if (!shml.failed) {
        shml_encode_request(&shml.http.encoded);
        pending.shml_handle = shml_host_http_send(shml.http.encoded.data, shml.http.encoded.size);
    }
    shml_clear_request();
    return pending;
}

SHML_FN shamal_response shml_no_response(shamal_cause cause, shamal_str error) {
    shamal_response response = {0, shamal_cstr(""), error, cause, NULL};
    return response;
}

// Returns the header of a field of a result, or an empty one.
SHML_CALLED shml_head shml_result_field(const uint8_t *result, const char *name) {
    shml_head map = shml_read_head(result);
    const uint8_t *key = shml_find_key(map.body, map.number, shamal_cstr(name));
    return key ? shml_read_head(shml_skip(key)) : shml_make_head(SHAMAL_NIL, 0, result);
}

SHML_FN shamal_response shml_take_result(int32_t handle) {
    size_t size = shml_host_http_wait(handle);
    shml_result *link = (shml_result *)malloc(sizeof *link + size);
    if (!link) shml_out_of_memory(size);
    link->next = shml.http.results;
    shml.http.results = link;
    shml.http.used = true;
    uint8_t *result = (uint8_t *)(link + 1);
    shml_host_http_take(handle, result, size);
    shamal_response response = {
        (int)shml_result_field(result, "status").number, shml_body(shml_result_field(result, "body")),
        shml_body(shml_result_field(result, "error")), (shamal_cause)shml_result_field(result, "cause").number, result};
    return response;
}

SHML_FN shamal_response shamal_http_wait(shamal_pending *pending) {
    int32_t handle = pending->shml_handle;
    pending->shml_handle = 0;
    if (handle != 0) return shml_take_result(handle);
    return shml_no_response(SHAMAL_ERROR,
                            shamal_cstr("the request was not sent, or was cancelled or waited for already"));
}

SHML_FN void shamal_http_cancel(shamal_pending *pending) {
    if (pending->shml_handle != 0) shml_host_http_take(pending->shml_handle, NULL, 0);
    pending->shml_handle = 0;
}

SHML_FN shamal_response shamal_http_fetch(void) {
    shamal_pending pending = shamal_http_send();
    return shamal_http_wait(&pending);
}

SHML_FN shamal_response shamal_http_response(void) {
    if (shml.http.handle != 0) shml.http.response = shml_take_result(shml.http.handle);
    shml.http.handle = 0;
    if (shml.http.response.shml_result) return shml.http.response;
    return shml_no_response(SHAMAL_ERROR, shamal_cstr("there is no response, since `request` gave no request"));
}

SHML_FN bool shamal_http_answered(shamal_tuple in, shamal_response response) {
    if (response.status == 0) shml_fail(in, response.cause, response.error);
    return response.status != 0;
}

SHML_FN bool shamal_http_ok(shamal_tuple in, shamal_response response) {
    int status = response.status;
    if (!shamal_http_answered(in, response)) return false;
    if (status / 100 == 2) return true;
    shml_say("the server answered with status ");
    shml_say_number((size_t)status);
    shml_fail(in, status == 408 || status == 429 || status / 100 == 5 ? SHAMAL_UNAVAILABLE : SHAMAL_REJECT,
              shml_said());
    return false;
}

SHML_FN shamal_str shamal_http_get_header(shamal_response response, const char *name) {
    if (response.status == 0) return shamal_view(NULL, 0);
    shml_head headers = shml_result_field(response.shml_result, "headers");
    for (const uint8_t *at = headers.body; headers.number > 0; headers.number--, at = shml_skip(shml_skip(at))) {
        shamal_str key = shml_body(shml_read_head(at));
        size_t same = 0;
        while (same < key.size && name[same] && shml_lower(name[same]) == key.data[same]) same++;
        if (same == key.size && !name[same]) return shml_body(shml_read_head(shml_skip(at)));
    }
    return shamal_view(NULL, 0);
}

SHML_FN void shamal_http_free(shamal_response *response) {
    // The tuple's own result stays, since shamal_http_response may be asked again.
    bool is_shared = response->shml_result == shml.http.response.shml_result;
    for (shml_result **link = &shml.http.results; *link && !is_shared; link = &(*link)->next) {
        shml_result *result = *link;
        if ((const uint8_t *)(result + 1) != response->shml_result) continue;
        *link = result->next;
        free(result);
        break;
    }
    *response = shml_no_response(SHAMAL_ERROR, shamal_cstr("the response was freed"));
}

// Drops what had to last until the user's function returned.
SHML_COLD void shml_sweep_http(void) {
    while (shml.http.results) {
        shml_result *result = shml.http.results;
        shml.http.results = result->next;
        free(result);
    }
    shml.http.response.shml_result = NULL;
    shml.http.used = false;
    shml_clear_request();
}

// ---- Running `request` ahead of execute

SHML_FN void shml_ask(void (*request)(shamal_tuple), const uint8_t *batch, uint32_t i) {
    const uint8_t *ends = batch + shml_load32(batch + 20), *data = batch + shml_load32(batch + 24);
    shamal_tuple in = {data + (i == 0 ? 0 : shml_load32(ends + (size_t)4 * (i - 1))), NULL, shml.batch_first + i, 0};
    shml_turn *turn = &shml.http.turns[i % SHML_WINDOW];
    turn->failed = false;
    turn->reason.size = 0;
    shml.current = in.shml_id;
    shml.http.asking = turn;
    request(in);
    turn->handle = shml.http.started ? shamal_http_send().shml_handle : 0;
    shml.http.asking = NULL;
    shml.failed = false;
    shml_clear_draft();
    shml_sweep_http();
}

// Fills the window that starts at tuple i, and starts its turn. Returns false if it failed the tuple.
SHML_FN bool shml_begin_turn(void (*request)(shamal_tuple), const uint8_t *batch, uint32_t i) {
    shml.plain = false;
    uint32_t count = shml_load32(batch + 8);
    for (uint32_t later = i == 0 ? 0 : i + SHML_WINDOW - 1; later < count && later < i + SHML_WINDOW; later++)
        shml_ask(request, batch, later);
    const shml_turn *turn = &shml.http.turns[i % SHML_WINDOW];
    if (turn->failed) {
        shml_write_fail(shml.batch_first + i, turn->cause, shml_contents(turn->reason));
        shml_flush_if_full();
        return false;
    }
    shml.http.handle = turn->handle;
    if (turn->handle == 0) return true;
    shamal_flush(); // Finished tuples must not wait for this one's server.
    // Once a rich bolt has a tuple, nothing else may fail it.
    if (shml.role != SHML_RICH || shamal_http_response().status != 0) return true;
    shml_write_fail(shml.batch_first + i, shml.http.response.cause, shml.http.response.error);
    shml_sweep_http();
    return false;
}

// ---- Serving the host's calls

SHML_FN uint8_t *shml_receive(shml_buffer *buffer, size_t size) {
    shml_host_input(shml_reserve(buffer, size), size);
    return buffer->data;
}

SHML_COLD void shml_describe_name(const char *key, const char *name) { shamal_put_cstr(key, name); }

SHML_COLD void shml_describe(void) {
    shml_describe_name("kind", shml.role == SHML_SPOUT ? "spout" : "bolt");
    if (shml.component->state) shamal_put_bool("state", true);
    shamal_begin_array("streams");
    for (int32_t i = 0; shml_stream_at(i).name; i++) {
        shamal_stream stream = shml_stream_at(i);
        shamal_begin_map(NULL);
        shml_describe_name("name", stream.name);
        if (stream.fields) {
            shamal_begin_array("fields");
            while (*stream.fields) shml_describe_name(NULL, *stream.fields++);
            shamal_end();
        }
        shamal_end();
    }
    shamal_end();
    uint8_t *body = shml_record(SHML_DESCRIPTION, 0, 0, 1 + shml.draft.size);
    memcpy(shml_container(body, shml.level), shml.draft.data, shml.draft.size);
}

SHML_COLD void shml_adopt(const shamal_component *component, shml_role role) {
    shml.component = component;
    shml.role = role;
    shml.default_stream = shml_find_stream("default");
    bool for_bolt = component->execute || component->tick || component->drain || component->finish ||
                    component->request || component->state;
    bool for_spout = component->next || component->verdict || component->activate || component->deactivate;
    if (role == SHML_SPOUT && (!component->next || for_bolt))
        shml_stop("a spout needs .next, and has no .request, .execute, .tick, .drain, .finish or .state");
    if (role != SHML_SPOUT && (!component->execute || for_spout))
        shml_stop("a bolt needs .execute, and has no .next, .verdict, .activate or .deactivate");
}

SHML_HOT void shml_execute(const shamal_component *component, shml_role role, size_t size) {
    uint8_t *batch = shml_receive(&shml.payload, size);
    const uint8_t *ends = batch + shml_load32(batch + 20), *data = batch + shml_load32(batch + 24);
    uint32_t count = shml_load32(batch + 8), start = 0;
    shml.batch_first = shml_load64(batch);
    shml.input = shml_load32(batch + 12);
    for (uint32_t i = 0; i < count; i++, ends += 4) {
        *(volatile uint32_t *)(batch + 16) = i;
        if (component->request && !shml_begin_turn(component->request, batch, i)) {
            start = shml_load32(ends);
            continue;
        }
        shamal_tuple in = {data + start, NULL, shml.batch_first + i, 0};
        if (role == SHML_RICH) shml_keep(&in, shml_load32(ends) - start);
        else shml.mark = shml.out.size;
        start = shml_load32(ends);
        shml.current = in.shml_id;
        shml.plain = role == SHML_BASIC && shml.default_stream >= 0;
        if (component->state) {
            shml.current_slot = in.shml_slot;
            shml_forget_reads();
        }
        component->execute(in);
        // A request that execute did not ask about may still matter.
        if (component->request && shml.http.handle != 0) shamal_http_answered(in, shamal_http_response());
        if (shml.http.used) shml_sweep_http();
        if (role == SHML_RICH) shml_free_settled();
        else if (!shml.failed) shml_write_ack(in.shml_id);
        shml.failed = false;
        shml.mark = 0;
        shml_clear_draft();
        shml_flush_if_full();
    }
    shml.current = shml.current_slot = 0;
    shml.plain = false;
}

SHML_FN int32_t shml_next(size_t size) {
    shml.room = shml_load32(shml_receive(&shml.payload, size));
    shml.sent = shml.waits = shml.ended = false;
    shml.component->next();
    shml.room = 0;
    if (shml.ended) return -1;
    return shml.waits ? shml.wait : !shml.sent;
}

SHML_FN void shml_verdicts(size_t size) {
    const uint8_t *row = shml_receive(&shml.payload, size);
    for (const uint8_t *end = row + size; row < end; row += SHML_VERDICT_SIZE) {
        shml.component->verdict(shml_load64(row), row[8] == 0 ? SHAMAL_ACKED : SHAMAL_DEAD_LETTERED);
        if (shml.http.used) shml_sweep_http();
    }
}

// Inlined where the component is a constant, so that execute is called directly.
SHML_HOT int32_t shml_serve(const shamal_component *component, shml_role role, int32_t call, size_t size) {
    void (*hook)(void) = NULL;
    int32_t result = 0;
    if (!shml.component) shml_adopt(component, role);
    shml.call = call;
    shml.batch_first = UINT64_MAX;
    switch (call) {
    case SHML_DESCRIBE: shml_describe(); break;
    case SHML_OPEN:
        shml_receive(&shml.context, size);
        hook = component->open;
        break;
    case SHML_EXECUTE:
        if (component->execute) shml_execute(component, role, size);
        break;
    case SHML_TICK: hook = component->tick; break;
    case SHML_DRAIN: hook = component->drain; break;
    case SHML_FINISH: hook = component->finish; break;
    case SHML_NEXT:
        if (component->next) result = shml_next(size);
        break;
    case SHML_VERDICTS:
        if (component->verdict) shml_verdicts(size);
        break;
    case SHML_ACTIVATE: hook = component->activate; break;
    case SHML_DEACTIVATE: hook = component->deactivate; break;
    case SHML_CLOSE: hook = component->close; break;
    default: return 0;
    }
    if (hook) hook();
    if (shml.http.used) shml_sweep_http();
    shml_free_settled();
    shml_clear_draft();
    if (call != SHML_DESCRIBE) shml_write_metrics();
    shamal_flush();
    return result;
}

#ifdef __cplusplus
}
#define SHML_EXTERN extern "C"
#else
#define SHML_EXTERN
#endif

// __assert_fail replaces libc's, whose message would reach the log but not the failure's reason.
// clang-format off
#define SHML_COMPONENT(role, ...)                                                                        \
    _Pragma("clang diagnostic push")                                                                     \
    _Pragma("clang diagnostic ignored \"-Wmissing-field-initializers\"")                                 \
    _Pragma("clang diagnostic ignored \"-Wc99-extensions\"")                                             \
    _Pragma("clang diagnostic ignored \"-Wreorder-init-list\"")                                          \
    static const shamal_component shml_component = {__VA_ARGS__};                                        \
    _Pragma("clang diagnostic pop")                                                                      \
    SHML_EXTERN void __assert_fail(const char *test, const char *file, int line, const char *function) { \
        shml_assert_failed(test, file, line, function);                                                  \
    }                                                                                                    \
    SHML_EXTERN __attribute__((export_name("shamal_call_v1")))                                           \
    int32_t shamal_call_v1(int32_t call, size_t size) {                                                  \
        return shml_serve(&shml_component, role, call, size);                                            \
    }                                                                                                    \
    typedef int shml_takes_a_semicolon
// clang-format on

#endif
