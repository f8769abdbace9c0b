// What JavaScript itself lacks: the log, UTF-8, random bytes, and WASI's files,
// arguments and environment.
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <wasi/api.h>

#include "runtime.h"

enum { READ_SIZE = 64 << 10 };

static JSValue bytes_then_free(JSContext *ctx, Buffer *buffer) {
  JSValue bytes = JS_NewUint8ArrayCopy(ctx, buffer->data, buffer->size);
  free(buffer->data);
  return bytes;
}

NATIVE(native_log) {
  Buffer line = {0};
  int32_t level = 0;
  if (JS_ToInt32(ctx, &level, argv[0]) || !append_text(ctx, &line, argv[1])) {
    return JS_EXCEPTION;
  }
  host_log(level, (const char *)line.data, line.size);
  free(line.data);
  return JS_UNDEFINED;
}

NATIVE(native_abort) {
  const char *message = JS_ToCString(ctx, argv[0]);
  stop(message ? message : "out of memory: raise limits.memory");
}

NATIVE(native_encode_text) {
  Buffer text = {0};
  return append_text(ctx, &text, argv[0]) ? bytes_then_free(ctx, &text)
                                          : JS_EXCEPTION;
}

NATIVE(native_decode_text) {
  size_t size = 0;
  const uint8_t *bytes = JS_GetUint8Array(ctx, &size, argv[0]);
  return bytes ? JS_NewStringLen(ctx, (const char *)bytes, size) : JS_EXCEPTION;
}

NATIVE(native_random) {
  size_t size = 0;
  uint8_t *bytes = JS_GetUint8Array(ctx, &size, argv[0]);
  if (!bytes) {
    return JS_EXCEPTION;
  }
  return __wasi_random_get(bytes, size)
             ? JS_ThrowInternalError(ctx, "the host gave no random bytes")
             : JS_UNDEFINED;
}

// read_range returns 0, or an errno.
static int read_range(const char *path, int64_t offset, int64_t length,
                      Buffer *content) {
  int file = open(path, O_RDONLY);
  if (file < 0) {
    return errno;
  }
  ssize_t got = lseek(file, offset, SEEK_SET) < 0 ? -1 : 1;
  while (got > 0 && length > 0) {
    size_t wanted = length < READ_SIZE ? length : READ_SIZE;
    got = read(file, append(content, wanted), wanted);
    content->size -= got < 0 ? wanted : wanted - got;
    length -= got;
  }
  int failure = got < 0 ? errno : 0;
  close(file);
  return failure;
}

NATIVE(native_read_file) {
  int64_t offset = 0;
  int64_t length = 0;
  if (JS_ToInt64(ctx, &offset, argv[1]) || JS_ToInt64(ctx, &length, argv[2])) {
    return JS_EXCEPTION;
  }
  const char *path = JS_ToCString(ctx, argv[0]);
  if (!path) {
    return JS_EXCEPTION;
  }
  Buffer content = {0};
  int failure = read_range(path, offset, length, &content);
  if (failure) {
    free(content.data);
    JS_ThrowPlainError(ctx, "cannot read %s: %s (is it under `mounts`?)", path,
                       strerror(failure));
  }
  JS_FreeCString(ctx, path);
  return failure ? JS_EXCEPTION : bytes_then_free(ctx, &content);
}

typedef __wasi_errno_t (*GetSizes)(__wasi_size_t *, __wasi_size_t *);
typedef __wasi_errno_t (*GetStrings)(uint8_t **, uint8_t *);

// read_strings gives one of WASI's lists, with a zero byte after each string.
static JSValue read_strings(JSContext *ctx, GetSizes sizes, GetStrings get) {
  __wasi_size_t count = 0;
  __wasi_size_t size = 0;
  if (sizes(&count, &size) || count == 0) {
    return JS_NewString(ctx, "");
  }
  Buffer room = {0};
  uint8_t **pointers = (uint8_t **)append(&room, (count * 4) + size);
  uint8_t *text = room.data + (count * 4);
  JSValue strings = get(pointers, text)
                        ? JS_ThrowInternalError(ctx, "WASI refused a list")
                        : JS_NewStringLen(ctx, (const char *)text, size);
  free(room.data);
  return strings;
}

NATIVE(native_arguments) {
  return read_strings(ctx, __wasi_args_sizes_get, __wasi_args_get);
}

NATIVE(native_environment) {
  return read_strings(ctx, __wasi_environ_sizes_get, __wasi_environ_get);
}
