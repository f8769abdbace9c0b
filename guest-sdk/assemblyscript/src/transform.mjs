// The asc transform that every component is built with.
import { findCalls, listFunctions } from "./calls.mjs";
import { addUnwinding } from "./unwinding.mjs";

const ENV_PREFIX = "env_";

export default class ShamalTransform {
  /** @param {import("binaryen").Module} module */
  afterCompile(module) {
    bindEnv(this.binaryen, module);
    addUnwinding(this.binaryen, module);
    keepFrames(this.binaryen, module);
  }
}

/** Stops the optimiser from merging the component's functions into their one caller, so that traps name them. */
function keepFrames(binaryen, module) {
  for (const info of listFunctions(binaryen, module)) {
    // One that calls nothing is worth inlining, and its caller's name is near enough.
    if (/^(\w+:)?~/.test(info.name)) continue;
    if (info.body === 0 || findCalls(binaryen, info).length === 0) continue;
    binaryen.setPassArgument("no-inline", info.name);
    module.runPasses(["no-inline"]);
  }
}

/** Replaces each import from a JavaScript host with its counterpart in shamal/env.ts. */
function bindEnv(binaryen, module) {
  const counterparts = takeEnvExports(binaryen, module);
  const imports = listFunctions(binaryen, module).filter((info) => info.module === "env");

  const missing = [];
  for (const { name, base, params, results } of imports) {
    const counterpart = counterparts.get(ENV_PREFIX + base.replaceAll(".", "_"));
    if (counterpart === undefined) {
      missing.push(base);
      continue;
    }
    const args = binaryen.expandType(params).map((type, i) => module.local.get(i, type));
    module.removeFunction(name);
    module.addFunction(name, params, results, [], module.call(counterpart, args, results));
  }
  if (missing.length > 0) {
    const error = new Error(`Shamal is not a JavaScript host, and has no ${missing.join(", ")}: remove the call`);
    error.stack = error.message; // asc prints the stack.
    throw error;
  }
}

function takeEnvExports(binaryen, module) {
  const functions = new Map();
  for (let i = module.getNumExports() - 1; i >= 0; i--) {
    const { name, value } = binaryen.getExportInfo(module.getExportByIndex(i));
    if (name.startsWith(ENV_PREFIX)) {
      functions.set(name, value);
      module.removeExport(name);
    }
  }
  return functions;
}
