// The glue between Shamal's ABI and QuickJS. `shamal build` compiles it once,
// and each guest is a copy of the result with a script added.
#ifndef SHAMAL_RUNTIME_H
#define SHAMAL_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "quickjs.h"

#define IMPORT(name) __attribute__((import_module("shamal"), import_name(name)))
IMPORT("input") void host_input(void *data, size_t size);
IMPORT("output") void host_output(const void *data, size_t size);
IMPORT("log") void host_log(int level, const char *text, size_t size);
IMPORT("abort") _Noreturn void host_abort(const char *text, size_t size);

// NATIVE declares a function that JavaScript calls, as host.d.ts describes it.
// QuickJS pads argv with undefined, up to the length in main.c's table.
#define NATIVE(name)                                                           \
  JSValue name(JSContext *ctx __attribute__((unused)),                         \
               JSValueConst self __attribute__((unused)),                      \
               int argc __attribute__((unused)),                               \
               JSValueConst *argv __attribute__((unused)))

#define MAX_SAFE_INTEGER 9007199254740991LL

typedef struct {
  uint8_t *data;
  size_t size, capacity;
} Buffer;

// The script's functions that the glue calls: Hooks in host.d.ts.
typedef struct {
  JSValue call, describe_error, lower, make_ext, make_map, track_rejection;
} Hooks;

// main.c
extern Hooks hooks;
extern Buffer payload;
_Noreturn void stop(const char *message);
void buffer_grow(Buffer *buffer, size_t more);

// append returns room for size more bytes. It is valid until the next append.
static inline uint8_t *append(Buffer *buffer, size_t size) {
  if (size > buffer->capacity - buffer->size) {
    buffer_grow(buffer, size);
  }
  buffer->size += size;
  return buffer->data + buffer->size - size;
}

// decode.c. The host has validated all msgpack that it hands over.
JSValue decode(JSContext *ctx, const uint8_t *data);
// decode_aside does not forget the floats of the latest tuple.
JSValue decode_aside(JSContext *ctx, const uint8_t *data);
// decode_field is decode_aside for a value that stands under a name.
JSValue decode_field(JSContext *ctx, JSAtom field, const uint8_t *data);
bool arrived_as_float(JSAtom field, double value);

// encode.c. On false an exception is pending, and out holds part of a value.
void encode_start(JSContext *ctx);
bool encode_tuple(JSContext *ctx, Buffer *out, JSValueConst tuple);
bool encode_field(JSContext *ctx, Buffer *out, JSAtom field,
                  JSValueConst value);
bool append_text(JSContext *ctx, Buffer *out, JSValueConst text);

// http.c
NATIVE(native_http_send);
NATIVE(native_http_wait);
NATIVE(native_http_cancel);

// records.c
void records_start(JSContext *ctx);
void records_end_call(void);
void records_flush_final(void);
NATIVE(native_next_tuple);
NATIVE(native_peek_tuple);
NATIVE(native_is_held);
NATIVE(native_emit);
NATIVE(native_ack);
NATIVE(native_fail);
NATIVE(native_extend);
NATIVE(native_discard);
NATIVE(native_message);
NATIVE(native_record);
NATIVE(native_description);
NATIVE(native_flush);

// state.c
NATIVE(native_state_get);
NATIVE(native_state_put);
NATIVE(native_state_next);

// system.c
NATIVE(native_log);
NATIVE(native_abort);
NATIVE(native_encode_text);
NATIVE(native_decode_text);
NATIVE(native_random);
NATIVE(native_read_file);
NATIVE(native_arguments);
NATIVE(native_environment);

#endif
