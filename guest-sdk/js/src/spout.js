// Runs a spout's calls, and gives it its `out`.
/** @import { Component } from "./component.js" */
/** @import { MessageOptions, Source, SpoutDefinition, Task } from "./shamal.js" */
import { host } from "./host.js";
import { complete } from "./promises.js";
import { writeBadInput, writeProgress } from "./records.js";
import { newRouter } from "./task.js";

const Flag = { untracked: 0, tracked: 1, withVerdict: 2 };
const ENDED = -1;
const MAX_WAIT = 2 ** 31 - 1;
const VERDICT_SIZE = 9;

/** @param {MessageOptions} options */
function flagOf({ id, tracked = true, cursor = "" }) {
  if (typeof cursor !== "string") {
    throw new TypeError("a cursor must be a string");
  }
  if (id === undefined) {
    return tracked ? Flag.tracked : Flag.untracked;
  }
  if (typeof id !== "bigint" || id !== BigInt.asUintN(64, id) || !tracked) {
    throw new TypeError("an id is a bigint of 64 bits, on a tracked message");
  }
  return Flag.withVerdict;
}

/**
 * @param {Component} component
 * @param {Task} task
 */
export function openSpout(component, task) {
  const definition = /** @type {SpoutDefinition} */ (component.definition);
  const route = newRouter(component, ["cursor", "id", "tracked"]);
  let room = 0;
  let idle = true;
  /** @type {number | undefined} */
  let answer;

  function spendRoom() {
    idle = false;
    room = room > 0 ? room - 1 : 0;
  }

  /** @type {Source} */
  const out = {
    ...task,
    get room() {
      return room;
    },
    emit(tuple, options = {}) {
      const { task: to, id, cursor } = options;
      host.message(tuple, route(options), to, flagOf(options), id, cursor);
      spendRoom();
    },
    badInput({ origin, reason, raw, cursor = "" }) {
      writeBadInput(cursor, origin, reason, raw);
      spendRoom();
    },
    progress: writeProgress,
    wait(milliseconds) {
      if (answer !== ENDED) {
        answer = Math.min(Math.max(Math.ceil(milliseconds), 0), MAX_WAIT);
      }
    },
    end() {
      answer = ENDED;
    },
  };

  return {
    next() {
      room = new DataView(host.payload(4)).getUint32(0, true);
      idle = true;
      answer = undefined;
      complete(definition.next(out));
      return answer ?? (idle ? 1 : 0);
    },
    /** @param {number} size */
    verdicts(size) {
      const row = new DataView(host.payload(size));
      for (let at = 0; at < size; at += VERDICT_SIZE) {
        const acked = row.getUint8(at + 8) === 0;
        complete(definition.verdict?.(row.getBigUint64(at, true), acked, task));
      }
    },
    activate: () => complete(definition.activate?.(task)),
    deactivate: () => complete(definition.deactivate?.(task)),
  };
}
