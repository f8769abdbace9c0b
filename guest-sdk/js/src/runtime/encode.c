// Writes JavaScript values as msgpack.
#include <math.h>

#include "runtime.h"

// MAX_DEPTH ends a cycle. The host's own limit on nesting is lower.
enum { MAX_DEPTH = 256 };

// What the `lower` hook makes of an object: Form in value.js.
enum { FORM_VALUE, FORM_PROPERTIES, FORM_MAP, FORM_FLOAT, FORM_EXT };

typedef struct {
  JSContext *ctx;
  Buffer *out;
  int depth;
} Writer;

static JSValue object_prototype;

void encode_start(JSContext *ctx) {
  JSValue object = JS_NewObject(ctx);
  object_prototype = JS_GetPrototype(ctx, object);
  JS_FreeValue(ctx, object);
}

static void store_big_endian(uint8_t *at, uint64_t value, int width) {
  for (int i = width - 1; i >= 0; i--, value >>= 8) {
    at[i] = (uint8_t)value;
  }
}

static void put(Writer *w, int tag, uint64_t value, int width) {
  uint8_t *at = append(w->out, 1 + width);
  *at = (uint8_t)tag;
  store_big_endian(at + 1, value, width);
}

// put_sized writes value in 1, 2, 4 or 8 bytes, whose tags count up from tag.
static void put_sized(Writer *w, int tag, uint64_t value) {
  int step = (value > UINT8_MAX) + (value > UINT16_MAX) + (value > UINT32_MAX);
  put(w, tag + step, value, 1 << step);
}

static void put_count(Writer *w, int fixed_tag, int tag16, uint32_t count) {
  if (count < 16) {
    put(w, fixed_tag | (int)count, 0, 0);
  } else if (count <= UINT16_MAX) {
    put(w, tag16, count, 2);
  } else {
    put(w, tag16 + 1, count, 4);
  }
}

static void put_int(Writer *w, int64_t value) {
  if (value >= -32 && value < 128) {
    put(w, (uint8_t)value, 0, 0);
  } else if (value > 0) {
    put_sized(w, 0xcc, value);
  } else {
    int step = (value < INT8_MIN) + (value < INT16_MIN) + (value < INT32_MIN);
    put(w, 0xd0 + step, value, 1 << step);
  }
}

static void put_float(Writer *w, double value) {
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  put(w, 0xcb, bits, 8);
}

static void put_number(Writer *w, JSAtom field, double value) {
  bool whole = value == trunc(value) && fabs(value) <= MAX_SAFE_INTEGER &&
               !(value == 0 && signbit(value));
  if (whole && !arrived_as_float(field, value)) {
    put_int(w, (int64_t)value);
  } else {
    put_float(w, value);
  }
}

// put_text copies text from QuickJS and frees it. QuickJS encodes a lone
// surrogate as if it were a character, which is not UTF-8: it becomes U+FFFD.
static void put_text(JSContext *ctx, Buffer *out, const char *text,
                     size_t size) {
  uint8_t *at = append(out, size);
  for (size_t i = 0; i < size; i++) {
    at[i] = (uint8_t)text[i];
    if (at[i] == 0xed && (uint8_t)text[i + 1] >= 0xa0) {
      static const uint8_t replacement[] = {0xef, 0xbf, 0xbd};
      memcpy(at + i, replacement, sizeof replacement);
      i += 2;
    }
  }
  JS_FreeCString(ctx, text);
}

bool append_text(JSContext *ctx, Buffer *out, JSValueConst text) {
  size_t size = 0;
  const char *bytes = JS_ToCStringLen(ctx, &size, text);
  if (bytes) {
    put_text(ctx, out, bytes, size);
  }
  return bytes;
}

static bool write_string(Writer *w, JSValueConst value) {
  size_t size = 0;
  const char *text = JS_ToCStringLen(w->ctx, &size, value);
  if (!text) {
    return false;
  }
  if (size < 32) {
    put(w, 0xa0 | (int)size, 0, 0);
  } else {
    put_sized(w, 0xd9, size);
  }
  put_text(w->ctx, w->out, text, size);
  return true;
}

static bool refuse(Writer *w, JSAtom field, const char *why) {
  const char *name = field ? JS_AtomToCString(w->ctx, field) : NULL;
  if (name) {
    JS_ThrowTypeError(w->ctx, "cannot emit field \"%s\": %s", name, why);
    JS_FreeCString(w->ctx, name);
  } else {
    JS_ThrowTypeError(w->ctx, "cannot emit a value: %s", why);
  }
  return false;
}

static bool equals_then_free(JSContext *ctx, JSValueConst a, JSValue b) {
  bool equal = JS_IsStrictEqual(ctx, a, b);
  JS_FreeValue(ctx, b);
  return equal;
}

static bool write_bigint(Writer *w, JSAtom field, JSValueConst value) {
  int64_t low = 0;
  if (JS_ToBigInt64(w->ctx, &low, value)) {
    return false;
  }
  if (equals_then_free(w->ctx, value, JS_NewBigInt64(w->ctx, low))) {
    put_int(w, low);
  } else if (equals_then_free(w->ctx, value, JS_NewBigUint64(w->ctx, low))) {
    put_sized(w, 0xcc, low);
  } else {
    return refuse(w, field, "the bigint does not fit in 64 bits");
  }
  return true;
}

// write_bytes writes binary, or an extension if ext_type is a number.
static bool write_bytes(Writer *w, JSValueConst value, JSValueConst ext_type) {
  size_t size = 0;
  const uint8_t *bytes = JS_GetUint8Array(w->ctx, &size, value);
  if (!bytes) {
    return false;
  }
  bool is_ext = JS_IsNumber(ext_type);
  if (is_ext && size <= 16 && __builtin_popcount(size) == 1) {
    put(w, 0xd4 + __builtin_ctz(size), 0, 0);
  } else {
    put_sized(w, is_ext ? 0xc7 : 0xc4, size);
  }
  if (is_ext) {
    int32_t type = 0;
    JS_ToInt32(w->ctx, &type, ext_type);
    put(w, (uint8_t)type, 0, 0);
  }
  memcpy(append(w->out, size), bytes, size);
  return true;
}

static bool write_value(Writer *w, JSAtom field, JSValueConst value);

static bool write_then_free(Writer *w, JSAtom field, JSValue value) {
  bool ok = !JS_IsException(value) && write_value(w, field, value);
  JS_FreeValue(w->ctx, value);
  return ok;
}

// write_list writes an array, or a map from keys and values in turn.
static bool write_list(Writer *w, JSAtom field, JSValueConst list, bool map) {
  int64_t length = 0;
  if (JS_GetLength(w->ctx, list, &length)) {
    return false;
  }
  put_count(w, map ? 0x80 : 0x90, map ? 0xde : 0xdc, length >> map);
  for (uint32_t i = 0; i < length; i++) {
    if (!write_then_free(w, field, JS_GetPropertyUint32(w->ctx, list, i))) {
      return false;
    }
  }
  return true;
}

// write_properties leaves out those that are undefined, as JSON does.
static bool write_properties(Writer *w, JSValueConst object) {
  JSPropertyEnum *keys = NULL;
  uint32_t count = 0;
  if (JS_GetOwnPropertyNames(w->ctx, &keys, &count, object,
                             JS_GPN_STRING_MASK | JS_GPN_ENUM_ONLY)) {
    return false;
  }
  size_t header = w->out->size;
  put_count(w, 0x80, 0xde, count);
  int width = (int)(w->out->size - header - 1);
  uint32_t written = 0;
  bool ok = true;
  for (uint32_t i = 0; ok && i < count; i++) {
    JSAtom key = keys[i].atom;
    JSValue value = JS_GetProperty(w->ctx, object, key);
    if (!JS_IsUndefined(value)) {
      ok = !JS_IsException(value) &&
           write_then_free(w, key, JS_AtomToString(w->ctx, key)) &&
           write_value(w, key, value);
      JS_FreeValue(w->ctx, value);
      written++;
    }
  }
  JS_FreePropertyEnum(w->ctx, keys, count);
  if (width == 0) {
    w->out->data[header] = 0x80 | written;
  }
  store_big_endian(w->out->data + header + 1, written, width);
  return ok;
}

static bool write_form(Writer *w, JSAtom field, int form, JSValueConst value,
                       JSValueConst ext_type) {
  double number = 0;
  switch (form) {
  case FORM_VALUE:
    return write_value(w, field, value);
  case FORM_PROPERTIES:
    return write_properties(w, value);
  case FORM_MAP:
    return write_list(w, JS_ATOM_NULL, value, true);
  case FORM_EXT:
    return write_bytes(w, value, ext_type);
  default:
    if (JS_ToFloat64(w->ctx, &number, value)) {
      return false;
    }
    put_float(w, number);
    return true;
  }
}

// write_lowered asks the script how to write an object that is not plain.
static bool write_lowered(Writer *w, JSAtom field, JSValueConst object) {
  JSValue lowered = JS_Call(w->ctx, hooks.lower, JS_UNDEFINED, 1, &object);
  if (JS_IsException(lowered)) {
    return false;
  }
  bool ok = false;
  if (JS_IsString(lowered)) {
    const char *why = JS_ToCString(w->ctx, lowered);
    ok = why && refuse(w, field, why);
    JS_FreeCString(w->ctx, why);
  } else {
    JSValue form = JS_GetPropertyUint32(w->ctx, lowered, 0);
    JSValue value = JS_GetPropertyUint32(w->ctx, lowered, 1);
    JSValue ext_type = JS_GetPropertyUint32(w->ctx, lowered, 2);
    ok = write_form(w, field, JS_VALUE_GET_INT(form), value, ext_type);
    JS_FreeValue(w->ctx, value);
    JS_FreeValue(w->ctx, ext_type);
  }
  JS_FreeValue(w->ctx, lowered);
  return ok;
}

static bool is_plain(JSContext *ctx, JSValueConst object) {
  return !JS_IsProxy(object) &&
         equals_then_free(ctx, object_prototype, JS_GetPrototype(ctx, object));
}

static bool write_object(Writer *w, JSAtom field, JSValueConst object) {
  if (JS_IsArray(object)) {
    return write_list(w, field, object, false);
  }
  if (JS_GetTypedArrayType(object) == JS_TYPED_ARRAY_UINT8) {
    return write_bytes(w, object, JS_UNDEFINED);
  }
  return is_plain(w->ctx, object) ? write_properties(w, object)
                                  : write_lowered(w, field, object);
}

static bool write_value(Writer *w, JSAtom field, JSValueConst value) {
  switch (JS_VALUE_GET_NORM_TAG(value)) {
  case JS_TAG_INT:
    put_int(w, JS_VALUE_GET_INT(value));
    return true;
  case JS_TAG_FLOAT64:
    put_number(w, field, JS_VALUE_GET_FLOAT64(value));
    return true;
  case JS_TAG_BOOL:
    put(w, JS_VALUE_GET_BOOL(value) ? 0xc3 : 0xc2, 0, 0);
    return true;
  case JS_TAG_NULL:
  case JS_TAG_UNDEFINED:
    put(w, 0xc0, 0, 0);
    return true;
  case JS_TAG_STRING:
  case JS_TAG_STRING_ROPE:
    return write_string(w, value);
  case JS_TAG_BIG_INT:
  case JS_TAG_SHORT_BIG_INT:
    return write_bigint(w, field, value);
  case JS_TAG_OBJECT: {
    bool ok = ++w->depth <= MAX_DEPTH
                  ? write_object(w, field, value)
                  : refuse(w, field, "it has a cycle, or is nested too deep");
    w->depth--;
    return ok;
  }
  default:
    return refuse(w, field, "a symbol is not data");
  }
}

bool encode_field(JSContext *ctx, Buffer *out, JSAtom field,
                  JSValueConst value) {
  Writer writer = {ctx, out, 0};
  return write_value(&writer, field, value);
}

bool encode_tuple(JSContext *ctx, Buffer *out, JSValueConst tuple) {
  Writer writer = {ctx, out, 0};
  if (JS_IsObject(tuple) && is_plain(ctx, tuple)) {
    return write_properties(&writer, tuple);
  }
  size_t start = out->size;
  if (!JS_IsMap(tuple)) { // Its keys might not be strings.
    if (!write_value(&writer, JS_ATOM_NULL, tuple)) {
      return false;
    }
    uint8_t tag = out->data[start];
    if ((tag & 0xf0) == 0x80 || tag == 0xde || tag == 0xdf) {
      return true;
    }
  }
  JS_ThrowTypeError(ctx, "a tuple must be an object, as in emit({ word })");
  return false;
}
