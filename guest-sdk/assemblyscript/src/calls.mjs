// Finds the functions and calls of a Binaryen module.

/** Stands for the unknown target of a call through a function value. */
export const INDIRECT = Symbol("indirect");

const CHILD_LISTS = ["children", "operands"];
const CHILDREN = [
  ...["body", "condition", "ifTrue", "ifFalse", "value", "left", "right", "target"],
  ...["ptr", "dest", "source", "size", "delta", "expected", "replacement"],
  ...["vec", "shift", "a", "b", "c"],
];

export function listFunctions(binaryen, module) {
  return Array.from({ length: module.getNumFunctions() }, (_, i) => {
    const ref = module.getFunctionByIndex(i);
    return { ref, ...binaryen.getFunctionInfo(ref) };
  });
}

/** Lists a function's calls, each with the means to replace it. */
export function findCalls(binaryen, { ref, body }) {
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
