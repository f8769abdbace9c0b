// The public API. shamal.d.ts documents it.
export { bolt, richBolt, spout } from "./component.js";
export { panic, Reject, Unavailable } from "./errors.js";
export { readFile } from "./files.js";
export { fetch, send } from "./http.js";
export { read } from "./shape.js";
export { Ext, Float } from "./value.js";
