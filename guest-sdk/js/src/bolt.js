// Runs a bolt's batches, and gives it its `out`.
/** @import { Asked } from "./ahead.js" */
/** @import { Component } from "./component.js" */
/** @import { BoltDefinition, Input, Output, RichOutput, Shape, Task, Tuple } from "./shamal.js" */
/** @typedef {BoltDefinition<Shape, Output | RichOutput> & { execute(tuple: Tuple, out: object): unknown, request?(tuple: Tuple, task: Task): unknown }} Bolt */
import { askAhead } from "./ahead.js";
import {
  failWith,
  handOverFailsAtOnce,
  panic,
  stopIfOutOfMemory,
} from "./errors.js";
import { host } from "./host.js";
import { inspect } from "./inspect.js";
import { abandon, complete } from "./promises.js";
import { compileShape, FieldError } from "./shape.js";
import { noState, openState } from "./state.js";
import { newRouter } from "./task.js";

const COUNT_OFFSET = 8;
const INPUT_OFFSET = 12;
const ERROR_LEVEL = 3;

/**
 * @param {Component} component
 * @param {Task} task
 */
export function openBolt(component, task) {
  const definition = /** @type {Bolt} */ (component.definition);
  const { rich } = component;
  const check = definition.input && compileShape(definition.input);
  /** @type {Asked | undefined} For the tuple being executed. */
  let current;
  /** @type {WeakMap<Tuple, Asked>} For a rich bolt's tuples. */
  const askedFor = new WeakMap();
  /** Is false in `request`, whose tuple is not the one that the host is at. */
  let executing = false;
  const out = {
    ...task,
    ...(rich ? richMethods(component, askedFor) : basicMethods(component)),
    /** @type {Input | undefined} */
    input: undefined,
    flush: host.flush,
    response: () => current?.response(),
    state: component.state ? openState(() => executing) : noState,
  };
  if (component.state) {
    handOverFailsAtOnce();
  }

  function execute() {
    const header = new DataView(host.payload(INPUT_OFFSET + 4));
    out.input = task.inputs[header.getUint32(INPUT_OFFSET, true)];
    executing = !definition.request;
    if (definition.request) {
      executeAhead(header.getUint32(COUNT_OFFSET, true));
    } else {
      executeInTurn();
    }
    executing = false;
    out.input = undefined;
  }

  function executeInTurn() {
    for (let t = host.nextTuple(rich); t; t = host.nextTuple(rich)) {
      try {
        check?.(t, t);
        complete(definition.execute(t, out));
        if (!rich) {
          host.ack(null);
        }
      } catch (error) {
        abandon();
        (rich ? failRich : failBasic)(error, t);
      }
    }
  }

  /** @param {Tuple} tuple */
  function request(tuple) {
    check?.(tuple, tuple);
    return definition.request?.(tuple, task);
  }

  /** @param {number} count */
  function executeAhead(count) {
    for (current of askAhead(count, request)) {
      const t = /** @type {Tuple} */ (host.nextTuple(rich));
      executing = true;
      try {
        current.rethrow();
        check?.(t, t);
        if (rich) {
          askedFor.set(t, current);
        }
        complete(definition.execute(t, out));
        const failure = current.unclaimedFailure();
        if (!rich) {
          failure ? failBasic(failure) : host.ack(null);
        }
      } catch (error) {
        abandon();
        current.unclaimedFailure();
        (rich ? failRich : failBasic)(error, t);
      }
      current = undefined;
      executing = false;
    }
  }

  return {
    execute,
    tick: () => complete(definition.tick?.(out)),
    drain: () => complete(definition.drain?.(out)),
    finish: () => complete(definition.finish?.(out)),
  };
}

/** @param {unknown} error */
function failBasic(error) {
  stopIfOutOfMemory(error);
  host.discard();
  failWith(null, error);
}

/**
 * @param {unknown} error
 * @param {Tuple} tuple
 */
function failRich(error, tuple) {
  stopIfOutOfMemory(error);
  const culprit = error instanceof FieldError ? error.tuple : tuple;
  if (culprit !== tuple && host.isHeld(culprit)) {
    // The bolt still has that tuple in its own list, and would meet it again.
    failWith(culprit, error);
    host.flush();
    panic(error);
  }
  if (host.isHeld(tuple)) {
    failWith(tuple, error);
  } else {
    host.log(ERROR_LEVEL, `after settling its tuple: ${inspect(error)}`);
  }
}

/**
 * @param {Component} component
 * @returns {Pick<Output, "emit" | "extend">}
 */
function basicMethods(component) {
  const route = newRouter(component, ["anchored"]);
  const defaultFirst = component.streams[0].name === "default";
  return {
    emit(tuple, options) {
      if (options === undefined && defaultFirst) {
        host.emit(tuple, 0, undefined, null);
      } else {
        const anchors = options?.anchored === false ? undefined : null;
        host.emit(tuple, route(options), options?.task, anchors);
      }
    },
    extend() {
      host.extend(null);
      host.flush();
    },
  };
}

/**
 * @param {Tuple | readonly Tuple[]} tuples
 * @returns {readonly Tuple[]}
 */
const listOf = (tuples) =>
  Array.isArray(tuples) ? tuples : [/** @type {Tuple} */ (tuples)];

/**
 * Keeps null, which the natives read as the current tuple, from reaching them.
 * @param {Tuple | readonly Tuple[]} tuples
 * @param {(tuple: Tuple) => void} act
 */
function each(tuples, act) {
  for (const tuple of listOf(tuples)) {
    act(tuple ?? {});
  }
}

/**
 * @param {Component} component
 * @param {WeakMap<Tuple, Asked>} askedFor
 * @returns {Pick<RichOutput, "emit" | "ack" | "fail" | "extend">}
 */
function richMethods(component, askedFor) {
  const route = newRouter(component, ["anchors"]);
  /** @param {Tuple} tuple */
  function ackIfAnswered(tuple) {
    const failure = askedFor.get(tuple)?.unclaimedFailure();
    failure ? failWith(tuple, failure) : host.ack(tuple);
  }
  const ack = "request" in component.definition ? ackIfAnswered : host.ack;
  return {
    emit(tuple, options) {
      const anchors = listOf(options?.anchors ?? []);
      host.emit(tuple, route(options), options?.task, anchors);
    },
    ack: (tuples) => each(tuples, ack),
    fail: (tuples, reason) => each(tuples, (t) => failWith(t, reason)),
    extend(tuples) {
      each(tuples, host.extend);
      host.flush();
    },
  };
}
