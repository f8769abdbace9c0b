/** Below this a loop beats memory.copy, which calls out of the module. */
const SHORT_COPY: usize = 64;
/** Spare bytes after the limit, so that short writes can go a word at a time. */
const SLACK: usize = 8;

/** Bytes that grow. It is unmanaged, so that using one costs the collector nothing. */
@unmanaged
export class Buffer {
  start: usize = heap.alloc(256 + SLACK);
  size: usize = 0;
  private capacity: usize = 256;

  /** Adds `count` bytes and returns where they are, which holds until the next call. */
  @inline
  add(count: usize): usize {
    const size = this.size;
    if (size + count > this.capacity) this.grow(size + count);
    this.size = size + count;
    return this.start + size;
  }

  @inline
  put<T>(value: T): void {
    store<T>(this.add(sizeof<T>()), value);
  }

  /** Adds the bytes of another buffer. */
  @inline
  append(other: Buffer): void {
    const size = other.size;
    const to = this.add(size);
    const from = other.start;
    if (size > SHORT_COPY) memory.copy(to, from, size);
    else for (let i: usize = 0; i < size; i += 8) store<u64>(to + i, load<u64>(from + i));
  }

  copy(from: usize, size: usize): void {
    memory.copy(this.add(size), from, size);
  }

  /** Adds text as UTF-8, and returns its size. */
  text(text: string): usize {
    const size = String.UTF8.byteLength(text);
    const from = changetype<usize>(text);
    String.UTF8.encodeUnsafe(from, text.length, this.add(size), false, String.UTF8.ErrorMode.REPLACE);
    return size;
  }

  /** Adds a string or a Uint8Array. */
  textOrBytes<T>(value: T): void {
    if (isString<T>()) this.text(changetype<string>(value));
    else if (value instanceof Uint8Array) this.copy(value.dataStart, value.length);
    else ERROR("shamal: this must be a string or a Uint8Array");
  }

  private grow(needed: usize): void {
    this.capacity = max(needed, this.capacity * 2);
    this.start = heap.realloc(this.start, this.capacity + SLACK);
  }
}
