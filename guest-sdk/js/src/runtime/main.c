// Starts QuickJS, runs the script, and passes it each call of the ABI.
#include <stdlib.h>

#include "runtime.h"

// SCRIPT_STACK is how much of the stack JavaScript may use before it gets a
// RangeError. The linker's stack is larger, for C that QuickJS does not check.
enum { SCRIPT_STACK = 256 << 10 };

// `shamal build` adds this to the module, just past the linker's memory.
typedef struct {
  uint32_t code_size, lines_size;
  char text[]; // The code, a zero byte, and the table of source lines.
} Script;
extern const Script script __asm__("__heap_end");

Hooks hooks;
Buffer payload;
static JSContext *context;

_Noreturn void stop(const char *message) {
  host_abort(message, strlen(message));
}

void buffer_grow(Buffer *buffer, size_t more) {
  size_t needed = buffer->size + more;
  size_t capacity = needed + (needed / 2);
  bool fits = needed >= more && capacity >= needed;
  uint8_t *data = fits ? realloc(buffer->data, capacity) : NULL;
  if (!data) {
    stop("out of memory: raise limits.memory");
  }
  buffer->data = data;
  buffer->capacity = capacity;
}

static _Noreturn void stop_with(JSContext *ctx, JSValue error) {
  if (JS_IsFunction(ctx, hooks.describe_error)) {
    error = JS_Call(ctx, hooks.describe_error, JS_UNDEFINED, 1, &error);
  }
  const char *text = JS_IsException(error) ? NULL : JS_ToCString(ctx, error);
  stop(text ? text : "the script failed, and so did describing its error");
}

static bool run_jobs(JSContext *ctx) {
  int ran = 0;
  do {
    JSContext *job_context = NULL;
    ran = JS_ExecutePendingJob(JS_GetRuntime(ctx), &job_context);
  } while (ran > 0);
  return ran == 0;
}

static void track_rejection(JSContext *ctx, JSValueConst promise,
                            JSValueConst reason, bool handled, void *opaque) {
  (void)opaque;
  JSValue args[] = {promise, reason, JS_NewBool(ctx, handled)};
  JSValue result = JS_Call(ctx, hooks.track_rejection, JS_UNDEFINED, 3, args);
  if (JS_IsException(result)) {
    stop_with(ctx, JS_GetException(ctx));
  }
}

static NATIVE(native_connect) {
  hooks = (Hooks){
      .call = JS_GetPropertyStr(ctx, argv[0], "call"),
      .describe_error = JS_GetPropertyStr(ctx, argv[0], "describeError"),
      .lower = JS_GetPropertyStr(ctx, argv[0], "lower"),
      .make_ext = JS_GetPropertyStr(ctx, argv[0], "makeExt"),
      .make_map = JS_GetPropertyStr(ctx, argv[0], "makeMap"),
      .track_rejection = JS_GetPropertyStr(ctx, argv[0], "trackRejection"),
  };
  JS_SetHostPromiseRejectionTracker(JS_GetRuntime(ctx), track_rejection, NULL);
  return JS_UNDEFINED;
}

static NATIVE(native_run_jobs) {
  return run_jobs(ctx) ? JS_UNDEFINED : JS_EXCEPTION;
}

static NATIVE(native_payload) {
  size_t limit = payload.size;
  uint32_t size = 0;
  if (JS_ToUint32(ctx, &size, argv[0])) {
    return JS_EXCEPTION;
  }
  return JS_NewArrayBufferCopy(ctx, payload.data, size < limit ? size : limit);
}

static NATIVE(native_context) { return decode(ctx, payload.data); }

static NATIVE(native_source_lines) {
  return JS_NewStringLen(ctx, script.text + script.code_size + 1,
                         script.lines_size);
}

static const JSCFunctionListEntry natives[] = {
    JS_CFUNC_DEF("connect", 1, native_connect),
    JS_CFUNC_DEF("runJobs", 0, native_run_jobs),
    JS_CFUNC_DEF("payload", 1, native_payload),
    JS_CFUNC_DEF("context", 0, native_context),
    JS_CFUNC_DEF("sourceLines", 0, native_source_lines),
    JS_CFUNC_DEF("nextTuple", 1, native_next_tuple),
    JS_CFUNC_DEF("peekTuple", 1, native_peek_tuple),
    JS_CFUNC_DEF("isHeld", 1, native_is_held),
    JS_CFUNC_DEF("emit", 4, native_emit),
    JS_CFUNC_DEF("ack", 1, native_ack),
    JS_CFUNC_DEF("fail", 3, native_fail),
    JS_CFUNC_DEF("extend", 1, native_extend),
    JS_CFUNC_DEF("discard", 0, native_discard),
    JS_CFUNC_DEF("message", 6, native_message),
    JS_CFUNC_DEF("record", 3, native_record),
    JS_CFUNC_DEF("description", 1, native_description),
    JS_CFUNC_DEF("flush", 0, native_flush),
    JS_CFUNC_DEF("httpSend", 1, native_http_send),
    JS_CFUNC_DEF("httpWait", 1, native_http_wait),
    JS_CFUNC_DEF("httpCancel", 1, native_http_cancel),
    JS_CFUNC_DEF("stateGet", 1, native_state_get),
    JS_CFUNC_DEF("statePut", 3, native_state_put),
    JS_CFUNC_DEF("stateNext", 1, native_state_next),
    JS_CFUNC_DEF("log", 2, native_log),
    JS_CFUNC_DEF("abort", 1, native_abort),
    JS_CFUNC_DEF("encodeText", 1, native_encode_text),
    JS_CFUNC_DEF("decodeText", 1, native_decode_text),
    JS_CFUNC_DEF("random", 1, native_random),
    JS_CFUNC_DEF("readFile", 3, native_read_file),
    JS_CFUNC_DEF("args", 0, native_arguments),
    JS_CFUNC_DEF("environment", 0, native_environment),
};

static void run_script(JSContext *ctx) {
  JSValue done = JS_Eval(ctx, script.text, script.code_size, "bundle.js",
                         JS_EVAL_TYPE_MODULE);
  if (JS_IsException(done) || !run_jobs(ctx)) {
    stop_with(ctx, JS_GetException(ctx));
  }
  if (JS_PromiseState(ctx, done) == JS_PROMISE_REJECTED) {
    stop_with(ctx, JS_PromiseResult(ctx, done));
  }
  if (JS_PromiseState(ctx, done) == JS_PROMISE_PENDING) {
    stop("a top-level await never ends: a guest has no timers or I/O events");
  }
  JS_FreeValue(ctx, done);
}

static JSContext *start(void) {
  JSRuntime *runtime = JS_NewRuntime();
  JSContext *ctx = runtime ? JS_NewContext(runtime) : NULL;
  if (!ctx) {
    stop("out of memory: raise limits.memory");
  }
  JS_SetMaxStackSize(runtime, SCRIPT_STACK);
  encode_start(ctx);
  records_start(ctx);

  JSValue host = JS_NewObject(ctx);
  JS_SetPropertyFunctionList(ctx, host, natives,
                             sizeof natives / sizeof *natives);
  JSValue global = JS_GetGlobalObject(ctx);
  JS_DefinePropertyValueStr(ctx, global, "shamalHost", host, 0);
  JS_FreeValue(ctx, global);
  run_script(ctx);
  return ctx;
}

__attribute__((export_name("shamal_call_v1"))) int32_t
shamal_call(int32_t call, uint32_t size) {
  if (!context) {
    context = start();
  }
  JSContext *ctx = context;
  payload.size = 0;
  if (size > 0) {
    host_input(append(&payload, size), size);
  }
  JSValue args[] = {JS_NewInt32(ctx, call), JS_NewUint32(ctx, size)};
  JSValue result = JS_Call(ctx, hooks.call, JS_UNDEFINED, 2, args);
  int32_t answer = 0;
  if (JS_IsException(result) || JS_ToInt32(ctx, &answer, result)) {
    stop_with(ctx, JS_GetException(ctx));
  }
  records_end_call();
  return answer;
}
