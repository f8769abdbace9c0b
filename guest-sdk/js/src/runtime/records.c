// Walks a batch of tuples, and buffers the records that answer it.
#include "runtime.h"

enum { OP_EMIT = 1, OP_ACK, OP_FAIL, OP_EXTEND, OP_MESSAGE };
enum { OP_DESCRIPTION = 9, FLUSH_SIZE = 64 << 10 };

typedef struct {
  uint64_t first;
  uint32_t count, input;
  volatile uint32_t position;
  uint32_t ends_at, data_at;
} Batch;

typedef struct {
  uint8_t op, flag;
  uint16_t stream;
  uint32_t size;
} Header;

static Buffer records;
// Where the records start that `discard` drops, and the one being written.
static size_t tuple_start, record_start;
static bool writing;
// Whether a basic bolt is on a tuple, whose records `discard` may yet drop.
static bool tentative;
// Consecutive acks wait here, and become one record.
static struct {
  uint64_t first;
  uint32_t count;
} acks;
// The batch, how many of its tuples have been started, and the latest one's id.
static Batch *batch;
static uint32_t started;
static uint64_t current;
// That tuple's address, only to be compared: it holds no reference.
static const void *current_object;
// A rich bolt's tuples carry these, where JavaScript cannot see or copy them.
static JSAtom id_key, settled_key;

static JSAtom new_private_key(JSContext *ctx) {
  return JS_ValueToAtom(ctx, JS_NewPrivateSymbol(ctx, "shamal"));
}

void records_start(JSContext *ctx) {
  id_key = new_private_key(ctx);
  settled_key = new_private_key(ctx);
}

static void put32(uint32_t value) { memcpy(append(&records, 4), &value, 4); }
static void put64(uint64_t value) { memcpy(append(&records, 8), &value, 8); }

// to32 reads a number that the SDK has checked. Undefined gives fallback.
static uint32_t to32(JSContext *ctx, JSValueConst number, uint32_t fallback) {
  if (JS_IsNumber(number)) {
    JS_ToUint32(ctx, &fallback, number);
  }
  return fallback;
}

static void require_idle(void) {
  if (writing) {
    stop("a getter or toJSON used `out` while its tuple was being emitted");
  }
}

static void begin(uint8_t op, uint8_t flag, uint16_t stream) {
  require_idle();
  writing = true;
  record_start = records.size;
  Header header = {op, flag, stream, 0};
  memcpy(append(&records, sizeof header), &header, sizeof header);
}

static void seal(void) {
  uint32_t size = records.size - record_start - sizeof(Header);
  memcpy(records.data + record_start + offsetof(Header, size), &size, 4);
  writing = false;
}

static void write_acks(void) {
  if (acks.count > 0) {
    begin(OP_ACK, 0, 0);
    put64(acks.first);
    put32(acks.count);
    seal();
    acks.count = 0;
  }
}

static void flush(void) {
  require_idle();
  write_acks();
  if (records.size > 0) {
    host_output(records.data, records.size);
  }
  records.size = tuple_start = 0;
}

// This keeps earlier tuples from waiting for a slow server.
void records_flush_final(void) {
  if (!tentative) {
    flush();
    return;
  }
  require_idle();
  size_t kept = records.size - tuple_start;
  if (tuple_start > 0) {
    host_output(records.data, tuple_start);
    memmove(records.data, records.data + tuple_start, kept);
  }
  records.size = kept;
  tuple_start = 0;
  write_acks();
  if (records.size > kept) {
    host_output(records.data + kept, records.size - kept);
  }
  records.size = kept;
}

// end keeps the record, or drops it and passes the exception on.
static JSValue end(bool ok) {
  if (!ok) {
    records.size = record_start;
    writing = false;
    return JS_EXCEPTION;
  }
  seal();
  if (records.size >= FLUSH_SIZE) {
    flush();
  }
  return JS_UNDEFINED;
}

void records_end_call(void) {
  flush();
  batch = NULL;
  started = 0;
  current = 0;
  current_object = NULL;
}

static uint32_t tuple_offset(uint32_t index) {
  uint32_t offset = 0;
  if (index > 0) {
    memcpy(&offset, payload.data + batch->ends_at + (4 * (index - 1)), 4);
  }
  return batch->data_at + offset;
}

NATIVE(native_next_tuple) {
  batch = (Batch *)payload.data;
  if (started == batch->count) {
    return JS_UNDEFINED;
  }
  batch->position = started;
  current = batch->first + started;
  tuple_start = records.size;
  tentative = !JS_ToBool(ctx, argv[0]);
  JSValue tuple = decode(ctx, payload.data + tuple_offset(started++));
  current_object = JS_VALUE_GET_PTR(tuple);
  if (!JS_IsException(tuple) && !tentative &&
      (JS_DefinePropertyValue(ctx, tuple, id_key, JS_NewBigUint64(ctx, current),
                              0) < 0 ||
       JS_DefinePropertyValue(ctx, tuple, settled_key, JS_FALSE,
                              JS_PROP_WRITABLE) < 0)) {
    return JS_EXCEPTION; // This stops the instance.
  }
  return tuple;
}

NATIVE(native_peek_tuple) {
  batch = (Batch *)payload.data;
  return decode(ctx, payload.data + tuple_offset(to32(ctx, argv[0], 0)));
}

// find_id gives the id of a rich bolt's tuple, or throws and gives 0.
static uint64_t find_id(JSContext *ctx, JSValueConst tuple) {
  uint64_t id = 0;
  if (JS_IsObject(tuple)) {
    JSValue stored = JS_GetProperty(ctx, tuple, id_key);
    if (JS_IsBigInt(stored)) {
      JS_ToBigUint64(ctx, &id, stored);
    }
    JS_FreeValue(ctx, stored);
  }
  if (id == 0) {
    JS_ThrowTypeError(ctx, "this is not an input tuple: pass the object that "
                           "execute was given, not a copy");
  }
  return id;
}

// In the natives, null stands for a basic bolt's current tuple.
static uint64_t resolve(JSContext *ctx, JSValueConst tuple) {
  return JS_IsNull(tuple) && current ? current : find_id(ctx, tuple);
}

static uint64_t settle(JSContext *ctx, JSValueConst tuple) {
  uint64_t id = resolve(ctx, tuple);
  tentative = false;
  if (id && JS_IsObject(tuple) &&
      JS_SetProperty(ctx, tuple, settled_key, JS_TRUE) < 0) {
    return 0;
  }
  return id;
}

NATIVE(native_is_held) {
  if (!JS_IsObject(argv[0])) {
    return JS_FALSE;
  }
  JSValue settled = JS_GetProperty(ctx, argv[0], settled_key);
  return JS_NewBool(ctx, JS_IsStrictEqual(ctx, settled, JS_FALSE));
}

static bool put_anchors(JSContext *ctx, JSValueConst anchors) {
  if (JS_IsNull(anchors) && current) {
    put32(1);
    put64(current);
    return true;
  }
  int64_t count = 0;
  if (JS_IsArray(anchors) && JS_GetLength(ctx, anchors, &count)) {
    return false;
  }
  put32(count);
  for (uint32_t i = 0; i < count; i++) {
    JSValue anchor = JS_GetPropertyUint32(ctx, anchors, i);
    uint64_t id = find_id(ctx, anchor);
    JS_FreeValue(ctx, anchor);
    if (id == 0) {
      return false;
    }
    put64(id);
  }
  return true;
}

static bool ends_with_from(size_t start, const uint8_t *bytes, size_t size) {
  return records.size - start == size &&
         memcmp(records.data + start, bytes, size) == 0;
}

// An input that is passed on unchanged keeps its own bytes, and with them what
// JavaScript cannot hold: widths, the order of numeric keys, invalid UTF-8.
static bool put_tuple(JSContext *ctx, JSValueConst tuple) {
  size_t start = records.size;
  if (!encode_tuple(ctx, &records, tuple)) {
    return false;
  }
  if (JS_VALUE_GET_PTR(tuple) != current_object) {
    return true;
  }
  const uint8_t *input = payload.data + tuple_offset(started - 1);
  size_t input_size = tuple_offset(started) - tuple_offset(started - 1);
  if (ends_with_from(start, input, input_size)) {
    return true;
  }
  size_t middle = records.size;
  JSValue original = decode(ctx, input);
  bool ok = !JS_IsException(original) && encode_tuple(ctx, &records, original);
  JS_FreeValue(ctx, original);
  bool unchanged =
      ok && ends_with_from(middle, records.data + start, middle - start);
  records.size = unchanged ? start : middle;
  if (unchanged) {
    memcpy(append(&records, input_size), input, input_size);
  }
  return ok;
}

NATIVE(native_emit) {
  if (JS_IsArray(argv[3])) {
    write_acks(); // The host must see an anchor that is acked already.
  }
  begin(OP_EMIT, 0, to32(ctx, argv[1], 0));
  put32(to32(ctx, argv[2], UINT32_MAX));
  return end(put_anchors(ctx, argv[3]) && put_tuple(ctx, argv[0]));
}

NATIVE(native_ack) {
  uint64_t id = settle(ctx, argv[0]);
  if (id == 0) {
    return JS_EXCEPTION;
  }
  if (!batch || acks.first < batch->first || id != acks.first + acks.count) {
    write_acks();
    if (records.size >= FLUSH_SIZE) {
      flush();
    }
    acks.first = id;
  }
  acks.count++;
  return JS_UNDEFINED;
}

NATIVE(native_fail) {
  uint64_t id = settle(ctx, argv[0]);
  if (id == 0) {
    return JS_EXCEPTION;
  }
  write_acks();
  begin(OP_FAIL, to32(ctx, argv[1], 0), 0);
  put64(id);
  return end(append_text(ctx, &records, argv[2]));
}

NATIVE(native_extend) {
  uint64_t id = resolve(ctx, argv[0]);
  if (id == 0) {
    return JS_EXCEPTION;
  }
  begin(OP_EXTEND, 0, 0);
  put64(id);
  return end(true);
}

NATIVE(native_discard) {
  records.size = tuple_start;
  return JS_UNDEFINED;
}

NATIVE(native_message) {
  uint64_t id = 0;
  if (JS_IsBigInt(argv[4]) && JS_ToBigUint64(ctx, &id, argv[4])) {
    return JS_EXCEPTION;
  }
  begin(OP_MESSAGE, to32(ctx, argv[3], 0), to32(ctx, argv[1], 0));
  put32(to32(ctx, argv[2], UINT32_MAX));
  size_t cursor_size_at = records.size;
  put32(0);
  put64(id);
  size_t cursor_at = records.size;
  if (JS_IsString(argv[5]) && !append_text(ctx, &records, argv[5])) {
    return end(false);
  }
  uint32_t cursor_size = records.size - cursor_at;
  memcpy(records.data + cursor_size_at, &cursor_size, 4);
  return end(encode_tuple(ctx, &records, argv[0]));
}

NATIVE(native_record) {
  size_t size = 0;
  const uint8_t *body = JS_GetUint8Array(ctx, &size, argv[2]);
  if (!body) {
    return JS_EXCEPTION;
  }
  begin(to32(ctx, argv[0], 0), to32(ctx, argv[1], 0), 0);
  memcpy(append(&records, size), body, size);
  return end(true);
}

NATIVE(native_description) {
  begin(OP_DESCRIPTION, 0, 0);
  return end(encode_tuple(ctx, &records, argv[0]));
}

NATIVE(native_flush) {
  flush();
  return JS_UNDEFINED;
}
