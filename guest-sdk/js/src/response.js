// What a server answered, in the shape of the web's Response.
/** @import { Answer } from "./host.js" */
import { Reject, Unavailable } from "./errors.js";
import { Headers } from "./headers.js";
import { TextDecoder } from "./text.js";

export class Response {
  #answer;
  /** @type {Headers | undefined} */
  #headers;

  /** @param {Answer} answer */
  constructor(answer) {
    this.#answer = answer;
    this.status = answer.status;
    this.ok = answer.status >= 200 && answer.status < 300;
    this.statusText = "";
  }

  get headers() {
    this.#headers ??= new Headers(this.#answer.headers);
    return this.#headers;
  }

  check() {
    const { ok, status } = this;
    if (ok) {
      return this;
    }
    const passing =
      status === 408 || status === 429 || (status >= 500 && status < 600);
    const Cause = passing ? Unavailable : Reject;
    throw new Cause(`the server answered with status ${status}`);
  }

  async bytes() {
    return this.#answer.body.slice();
  }

  async arrayBuffer() {
    return this.#answer.body.slice().buffer;
  }

  async text() {
    return new TextDecoder().decode(this.#answer.body);
  }

  async json() {
    return JSON.parse(await this.text());
  }
}
