import { Buffer } from "./buffer";
import { encode, encodeText, mapHead } from "./encode";

/** An HTTP request. Pass it to `fetch` or `send`, or return it from a bolt's `request`. */
@final
export class Request {
  private readonly headers: Map<string, string> = new Map<string, string>();
  private text: string | null = null;
  private bytes: Uint8Array | null = null;
  private milliseconds: u32 = 0;

  /** Put a tuple's text in `url` with `encodeURIComponent`. */
  constructor(
    readonly url: string,
    readonly method: string = "GET",
  ) {}

  /** Sets a header, in place of any that has this name. */
  header(name: string, value: string): Request {
    this.headers.set(name.toLowerCase(), value);
    return this;
  }

  /** Sets the body: a string or a Uint8Array. */
  body<T>(body: T): Request {
    this.text = null;
    this.bytes = null;
    if (isString<T>()) this.text = changetype<string>(body);
    else if (body instanceof Uint8Array) this.bytes = changetype<Uint8Array>(body);
    else ERROR("shamal: a body must be a string or a Uint8Array");
    return this;
  }

  /** Bounds the whole exchange. The default is 10 seconds, and the most is 60. */
  timeout(milliseconds: u32): Request {
    this.milliseconds = milliseconds;
    return this;
  }

  _encode(to: Buffer): void {
    const hasBody = this.text !== null || this.bytes !== null;
    mapHead(to, hasBody ? 5 : 4);
    put(to, "url", this.url);
    put(to, "method", this.method);
    put(to, "headers", this.headers);
    put(to, "timeout_ms", this.milliseconds);
    if (this.text !== null) put(to, "body", this.text);
    else if (hasBody) put(to, "body", this.bytes);
  }
}

function put<T>(to: Buffer, key: string, value: T): void {
  encodeText(to, key);
  encode<T>(to, value);
}
