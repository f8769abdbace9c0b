// AssemblyScript cannot catch, yet a bad field has to end `execute` before it acts on data that is
// not there. So after each call that can reach `unwind`, this adds "if (unwinding) return". A function
// that calls `recover` is left alone, and is where the unwinding stops.
const UNWIND = "~lib/shamal/failure/unwind";
const RECOVER = "~lib/shamal/failure/recover";
const UNWINDING = "~lib/shamal/failure/unwinding";

/** Stands for the unknown target of a call through a function value. */
const INDIRECT = Symbol("indirect");

const CHILD_LISTS = ["children", "operands"];
const CHILDREN = [
  ...["body", "condition", "ifTrue", "ifFalse", "value", "left", "right", "target"],
  ...["ptr", "dest", "source", "size", "delta", "expected", "replacement"],
  ...["vec", "shift", "a", "b", "c"],
];

export function addUnwinding(binaryen, module) {
  const functions = Array.from({ length: module.getNumFunctions() }, (_, i) => module.getFunctionByIndex(i))
    .map((ref) => ({ ref, ...binaryen.getFunctionInfo(ref) }))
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

/** Lists a function's calls, each with the means to replace it. */
function findCalls(binaryen, { ref, body }) {
  const calls = [];
  const pending = [{ ref: body, replace: (next) => binaryen._BinaryenFunctionSetBody(ref, next) }];
  while (pending.length > 0) {
    const place = pending.pop();
    const id = binaryen.getExpressionId(place.ref);
    if (id === binaryen.ConstId || id === binaryen.NopId || id === binaryen.UnreachableId) continue;
    const node = binaryen.Expression(place.ref);
    if (id === binaryen.CallId) calls.push({ ...place, target: node.target });
    if (id === binaryen.CallIndirectId) calls.push({ ...place, target: INDIRECT });

    for (const key of CHILDREN) {
      const ref = node[key];
      if (typeof ref === "number" && ref !== 0) pending.push({ ref, replace: (next) => Reflect.set(node, key, next) });
    }
    for (const key of CHILD_LISTS) {
      const setter = key === "children" ? "setChildAt" : "setOperandAt";
      node[key]?.forEach((ref, i) => {
        pending.push({ ref, replace: (next) => node[setter](i, next) });
      });
    }
  }
  return calls;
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
