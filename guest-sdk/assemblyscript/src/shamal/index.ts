// Shamal's spouts and bolts in AssemblyScript. What this file exports is the API, less the members
// that start with an underscore. The SDK knows the guest ABI and nothing of the engine behind it.
export { HttpBolt, RichHttpBolt } from "./ahead";
export { Bolt, Component, Outcome, RichBolt, register, Spout } from "./component";
export { Failure, fail, reject, unavailable } from "./failure";
export { Kind } from "./head";
export { Output, RichOutput } from "./output";
export { fetch, Pending, send } from "./pending";
export { Request } from "./request";
export { Response } from "./response";
export { Source } from "./source";
export { Keys, State } from "./state";
export { Streams } from "./streams";
export { Input, Task } from "./task";
export { Tuple } from "./tuple";
export { Extension, Value } from "./value";
