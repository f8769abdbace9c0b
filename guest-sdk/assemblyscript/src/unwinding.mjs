// AssemblyScript cannot catch, yet a bad field has to end `execute` before it acts on data that is
// not there. So after each call that can reach `unwind`, this adds "if (unwinding) return". A function
// that calls `recover` is left alone, and is where the unwinding stops.
import { findCalls, INDIRECT, listFunctions } from "./calls.mjs";

const UNWIND = "~lib/shamal/failure/unwind";
const RECOVER = "~lib/shamal/failure/recover";
const UNWINDING = "~lib/shamal/failure/unwinding";

export function addUnwinding(binaryen, module) {
  const functions = listFunctions(binaryen, module)
    .filter(({ body }) => body !== 0)
    .map((info) => ({ ...info, calls: findCalls(binaryen, info) }))
    .filter(({ calls }) => !calls.some(({ target }) => target === RECOVER));

  const unwinds = findCallers(functions, [UNWIND, INDIRECT]);
  for (const caller of functions) {
    for (const { ref, target, replace } of caller.calls) {
      if (unwinds.has(target)) replace(checked(binaryen, module, caller, ref));
    }
  }
}

/** Returns the targets, and all the functions that can reach one. */
function findCallers(functions, targets) {
  const callers = new Map();
  for (const { name, calls } of functions) {
    for (const { target } of calls) callers.set(target, (callers.get(target) ?? new Set()).add(name));
  }
  const found = new Set(targets);
  for (const target of found) {
    for (const caller of callers.get(target) ?? []) found.add(caller);
  }
  return found;
}

function checked(binaryen, module, caller, call) {
  const type = binaryen.getExpressionType(call);
  if (type === binaryen.unreachable) return call;
  const leave = module.if(
    module.global.get(UNWINDING, binaryen.i32),
    module.return(caller.results === binaryen.none ? undefined : zero(binaryen, module, caller, caller.results)),
  );
  if (type === binaryen.none) return module.block(null, [call, leave], type);
  const result = binaryen._BinaryenFunctionAddVar(caller.ref, type);
  return module.block(null, [module.local.set(result, call), leave, module.local.get(result, type)], type);
}

/** A local that nothing sets is the zero of any type. */
function zero(binaryen, module, caller, type) {
  return module.local.get(binaryen._BinaryenFunctionAddVar(caller.ref, type), type);
}
