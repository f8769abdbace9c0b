// Passes requests to the host, and its results back.
#include <stdlib.h>

#include "runtime.h"

IMPORT("http_send") int32_t host_http_send(const void *request, size_t size);
IMPORT("http_wait") size_t host_http_wait(int32_t handle);
IMPORT("http_take") void host_http_take(int32_t handle, void *to, size_t size);

NATIVE(native_http_send) {
  Buffer request = {0};
  JSValue handle =
      encode_tuple(ctx, &request, argv[0])
          ? JS_NewInt32(ctx, host_http_send(request.data, request.size))
          : JS_EXCEPTION;
  free(request.data);
  return handle;
}

NATIVE(native_http_wait) {
  int32_t handle = 0;
  if (JS_ToInt32(ctx, &handle, argv[0])) {
    return JS_EXCEPTION;
  }
  records_flush_final();
  size_t size = host_http_wait(handle);
  uint8_t *bytes = malloc(size);
  if (!bytes) {
    stop("out of memory: raise limits.memory");
  }
  host_http_take(handle, bytes, size);
  JSValue result = decode_aside(ctx, bytes);
  free(bytes);
  if (JS_IsException(result)) {
    stop("out of memory: raise limits.memory");
  }
  return result;
}

NATIVE(native_http_cancel) {
  int32_t handle = 0;
  if (JS_ToInt32(ctx, &handle, argv[0])) {
    return JS_EXCEPTION;
  }
  host_http_take(handle, NULL, 0);
  return JS_UNDEFINED;
}
