// Compiled beside every component, so that none has to export anything.
// transform.mjs binds the standard library's imports to the env_ exports, and removes those.
export { shamal_call_v1 } from "shamal/call";
export * from "shamal/env";
