import { reject, unavailable } from "./failure";
import { findKey, length, readHead } from "./head";
import { Tuple } from "./tuple";
import { decodeLossily } from "./utf8";

/** What a server answered, whatever its status. It may be kept. */
@final
export class Response {
  readonly status: i32;

  constructor(private readonly result: Tuple) {
    this.status = result.get<i32>("status");
  }

  /** Whether the status is 2xx. */
  get ok(): bool {
    return this.status >= 200 && this.status < 300;
  }

  /** Returns the response if it is `ok`. Otherwise it calls `unavailable` for 408, 429 and 5xx, and `reject` for the rest. */
  check(): Response {
    if (this.ok) return this;
    const status = this.status;
    const why = `the server answered with status ${status}`;
    if (status === 408 || status === 429 || (status >= 500 && status < 600)) unavailable(why);
    else reject(why);
    return this;
  }

  /** Returns a header, named in any case, or null. Repeated values are joined by ", ". */
  header(name: string): string | null {
    const at = findKey(findKey(this.result._at, "headers"), name.toLowerCase());
    return at === 0 ? null : textAt(at);
  }

  /** Returns a copy of the body. */
  bytes(): Uint8Array {
    return this.result.get<Uint8Array>("body");
  }

  /** Returns the body as text. What is not UTF-8 becomes U+FFFD. */
  text(): string {
    return textAt(findKey(this.result._at, "body"));
  }
}

export function textAt(at: usize): string {
  const text = readHead(at);
  return decodeLossily(text, length);
}
