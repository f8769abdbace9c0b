// Reads the component's mounts.
import { host } from "./host.js";

/** @param {string} path */
export function readFile(path, { offset = 0, length = 2 ** 31 } = {}) {
  return host.readFile(path, offset, length);
}
