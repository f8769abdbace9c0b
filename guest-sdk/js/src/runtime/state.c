// Passes the cells and keys of a bolt's state to and from the host.
#include <stdlib.h>

#include "runtime.h"

IMPORT("state_get")
size_t host_state_get(const void *name, size_t name_size, void *to,
                      size_t size);
IMPORT("state_put")
void host_state_put(const void *name, size_t name_size, const void *value,
                    size_t size, int64_t ttl_ms);
IMPORT("state_next") size_t host_state_next(bool first, void *to, size_t size);

// A larger value or key takes a second call to the host.
enum { SMALL = 1 << 10 };

// A call takes the spare buffer, since a getter or toJSON may use state too.
static Buffer spare;

static Buffer borrow(void) {
  Buffer buffer = spare;
  spare = (Buffer){0};
  buffer.size = 0;
  return buffer;
}

static JSValue give_back(Buffer buffer, JSValue result) {
  free(spare.data);
  spare = buffer;
  return result;
}

NATIVE(native_state_get) {
  Buffer buffer = borrow();
  if (!append_text(ctx, &buffer, argv[0])) {
    return give_back(buffer, JS_EXCEPTION);
  }
  size_t name_size = buffer.size;
  size_t size = SMALL;
  do {
    buffer.size = name_size;
    uint8_t *to = append(&buffer, size);
    size = host_state_get(buffer.data, name_size, to, size);
  } while (name_size + size > buffer.size);
  if (size == 0) {
    return give_back(buffer, JS_UNDEFINED);
  }
  JSAtom name = JS_ValueToAtom(ctx, argv[0]);
  JSValue value = decode_field(ctx, name, buffer.data + name_size);
  JS_FreeAtom(ctx, name);
  return give_back(buffer, value);
}

NATIVE(native_state_put) {
  int64_t ttl_ms = 0;
  if (JS_ToInt64(ctx, &ttl_ms, argv[2])) {
    return JS_EXCEPTION;
  }
  Buffer buffer = borrow();
  bool ok = append_text(ctx, &buffer, argv[0]);
  size_t name_size = buffer.size;
  if (ok && !JS_IsUndefined(argv[1])) {
    JSAtom name = JS_ValueToAtom(ctx, argv[0]);
    ok = encode_field(ctx, &buffer, name, argv[1]);
    JS_FreeAtom(ctx, name);
  }
  if (ok) {
    host_state_put(buffer.data, name_size, buffer.data + name_size,
                   buffer.size - name_size, ttl_ms);
  }
  return give_back(buffer, ok ? JS_UNDEFINED : JS_EXCEPTION);
}

NATIVE(native_state_next) {
  bool first = JS_ToBool(ctx, argv[0]);
  Buffer buffer = borrow();
  size_t size = SMALL;
  do {
    buffer.size = 0;
    size = host_state_next(first, append(&buffer, size), size);
  } while (size > buffer.size);
  return give_back(buffer, size == 0 ? JS_UNDEFINED : decode(ctx, buffer.data));
}
