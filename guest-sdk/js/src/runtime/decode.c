// Reads msgpack as JavaScript values.
#include <math.h>
#include <stdlib.h>

#include "runtime.h"

typedef struct {
  JSContext *ctx;
  const uint8_t *at;
} Reader;

// JavaScript cannot tell 5.0 from 5. The whole floats of the latest tuple are
// noted here, so that one which is passed on is written as a float again.
typedef struct {
  double value;
  JSAtom field;
} WholeFloat;
static Buffer whole_floats;
static bool sorted;

static int compare_floats(const void *left, const void *right) {
  const WholeFloat *a = left;
  const WholeFloat *b = right;
  if (a->field != b->field) {
    return a->field < b->field ? -1 : 1;
  }
  return (a->value > b->value) - (a->value < b->value);
}

bool arrived_as_float(JSAtom field, double value) {
  WholeFloat key = {value, field};
  size_t count = whole_floats.size / sizeof key;
  if (count == 0) {
    return false;
  }
  if (!sorted) {
    qsort(whole_floats.data, count, sizeof key, compare_floats);
    sorted = true;
  }
  return bsearch(&key, whole_floats.data, count, sizeof key, compare_floats);
}

static JSValue new_float(Reader *r, JSAtom field, double value) {
  if (value == trunc(value)) {
    WholeFloat note = {value, field};
    memcpy(append(&whole_floats, sizeof note), &note, sizeof note);
    sorted = false;
  }
  return JS_NewFloat64(r->ctx, value);
}

static const uint8_t *take(Reader *r, size_t size) {
  r->at += size;
  return r->at - size;
}

static uint64_t read_uint(Reader *r, int width) {
  uint64_t value = 0;
  for (int i = 0; i < width; i++) {
    value = value << 8 | *r->at++;
  }
  return value;
}

static JSValue read_unsigned(Reader *r, int width) {
  uint64_t value = read_uint(r, width);
  return value <= MAX_SAFE_INTEGER ? JS_NewInt64(r->ctx, (int64_t)value)
                                   : JS_NewBigUint64(r->ctx, value);
}

static JSValue read_signed(Reader *r, int width) {
  int unused = 64 - (8 * width);
  int64_t value = (int64_t)(read_uint(r, width) << unused) >> unused;
  bool safe = value >= -MAX_SAFE_INTEGER && value <= MAX_SAFE_INTEGER;
  return safe ? JS_NewInt64(r->ctx, value) : JS_NewBigInt64(r->ctx, value);
}

static JSValue read_float(Reader *r, JSAtom field, int width) {
  union {
    uint64_t bits;
    float narrow;
    double wide;
  } number = {.bits = read_uint(r, width)};
  return new_float(r, field, width == 4 ? number.narrow : number.wide);
}

static JSValue read_string(Reader *r, size_t size) {
  return JS_NewStringLen(r->ctx, (const char *)take(r, size), size);
}

static JSValue read_bytes(Reader *r, size_t size) {
  return JS_NewUint8ArrayCopy(r->ctx, take(r, size), size);
}

static JSValue read_ext(Reader *r, size_t size) {
  JSValue args[2];
  args[0] = read_signed(r, 1);
  args[1] = read_bytes(r, size);
  if (JS_IsException(args[1])) {
    return JS_EXCEPTION;
  }
  JSValue ext = JS_Call(r->ctx, hooks.make_ext, JS_UNDEFINED, 2, args);
  JS_FreeValue(r->ctx, args[1]);
  return ext;
}

static JSValue read_value(Reader *r, JSAtom field);

static JSValue read_array(Reader *r, JSAtom field, uint32_t count) {
  JSValue array = JS_NewArray(r->ctx);
  for (uint32_t i = 0; i < count && !JS_IsException(array); i++) {
    JSValue element = read_value(r, field);
    if (JS_IsException(element) ||
        JS_DefinePropertyValueUint32(r->ctx, array, i, element, JS_PROP_C_W_E) <
            0) {
      JS_FreeValue(r->ctx, array);
      return JS_EXCEPTION;
    }
  }
  return array;
}

// read_rest_as_map turns object, which it frees, and count more entries into a
// Map.
static JSValue read_rest_as_map(Reader *r, JSValue object, uint32_t count) {
  JSValue args[] = {object, read_array(r, JS_ATOM_NULL, 2 * count)};
  JSValue map = JS_IsException(args[1])
                    ? JS_EXCEPTION
                    : JS_Call(r->ctx, hooks.make_map, JS_UNDEFINED, 2, args);
  JS_FreeValue(r->ctx, args[0]);
  JS_FreeValue(r->ctx, args[1]);
  return map;
}

static JSAtom read_key(Reader *r) {
  uint8_t tag = *r->at++;
  size_t size = tag < 0xc0 ? tag & 0x1f : read_uint(r, 1 << (tag - 0xd9));
  uint8_t bits = 0;
  for (size_t i = 0; i < size; i++) {
    bits |= r->at[i];
  }
  // JS_NewAtomLen looks a name up as Latin-1, so it is right for ASCII alone.
  if (bits < 0x80) {
    return JS_NewAtomLen(r->ctx, (const char *)take(r, size), size);
  }
  JSValue name = read_string(r, size);
  JSAtom key =
      JS_IsException(name) ? JS_ATOM_NULL : JS_ValueToAtom(r->ctx, name);
  JS_FreeValue(r->ctx, name);
  return key;
}

// Defining a property runs no setter, so __proto__ is a key like any other.
static bool read_property(Reader *r, JSValueConst object) {
  JSAtom key = read_key(r);
  if (key == JS_ATOM_NULL) {
    return false;
  }
  JSValue value = read_value(r, key);
  bool ok =
      !JS_IsException(value) &&
      JS_DefinePropertyValue(r->ctx, object, key, value, JS_PROP_C_W_E) >= 0;
  JS_FreeAtom(r->ctx, key);
  return ok;
}

static JSValue read_map(Reader *r, uint32_t count) {
  JSValue object = JS_NewObject(r->ctx);
  for (; count > 0 && !JS_IsException(object); count--) {
    uint8_t tag = *r->at;
    if ((tag & 0xe0) != 0xa0 && (tag < 0xd9 || tag > 0xdb)) {
      return read_rest_as_map(r, object, count);
    }
    if (!read_property(r, object)) {
      JS_FreeValue(r->ctx, object);
      return JS_EXCEPTION;
    }
  }
  return object;
}

static JSValue read_value(Reader *r, JSAtom field) {
  uint8_t tag = *r->at++;
  switch (tag) {
  case 0x80 ... 0x8f:
    return read_map(r, tag & 0x0f);
  case 0x90 ... 0x9f:
    return read_array(r, field, tag & 0x0f);
  case 0xa0 ... 0xbf:
    return read_string(r, tag & 0x1f);
  case 0xc0 ... 0xc1:
    return JS_NULL;
  case 0xc2 ... 0xc3:
    return JS_NewBool(r->ctx, tag == 0xc3);
  case 0xc4 ... 0xc6:
    return read_bytes(r, read_uint(r, 1 << (tag - 0xc4)));
  case 0xc7 ... 0xc9:
    return read_ext(r, read_uint(r, 1 << (tag - 0xc7)));
  case 0xca ... 0xcb:
    return read_float(r, field, 4 << (tag - 0xca));
  case 0xcc ... 0xcf:
    return read_unsigned(r, 1 << (tag - 0xcc));
  case 0xd0 ... 0xd3:
    return read_signed(r, 1 << (tag - 0xd0));
  case 0xd4 ... 0xd8:
    return read_ext(r, 1U << (tag - 0xd4));
  case 0xd9 ... 0xdb:
    return read_string(r, read_uint(r, 1 << (tag - 0xd9)));
  case 0xdc ... 0xdd:
    return read_array(r, field, read_uint(r, 2 << (tag - 0xdc)));
  case 0xde ... 0xdf:
    return read_map(r, read_uint(r, 2 << (tag - 0xde)));
  default:
    return JS_NewInt32(r->ctx, (int8_t)tag);
  }
}

JSValue decode_field(JSContext *ctx, JSAtom field, const uint8_t *data) {
  Reader reader = {ctx, data};
  return read_value(&reader, field);
}

JSValue decode_aside(JSContext *ctx, const uint8_t *data) {
  return decode_field(ctx, JS_ATOM_NULL, data);
}

JSValue decode(JSContext *ctx, const uint8_t *data) {
  whole_floats.size = 0;
  return decode_aside(ctx, data);
}
