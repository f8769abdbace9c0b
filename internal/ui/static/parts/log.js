// A topology's log, followed by long polls.
import { asApiError, call } from "../api.js";
import { clock, count } from "../format.js";
import { pause } from "../poll.js";
import { queried, setQuery } from "../route.js";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "../vendor/hooks.js";
import { el, withValue } from "../view.js";
import { card, checkbox } from "./blocks.js";
import { empty, loaded, unreachable } from "./states.js";

/** @typedef {{key: number, time: string, machine: string, level: string, component?: string, text: string}} Line */
/** @typedef {import("../poll.js").Polled<{lines: Line[], unreachable?: string[]}>} Followed */

const mostLines = 1000;
const longestLine = 8192;
const entry = /^[\d:.]{12} ([A-Z]+) +((?:([^\s:[]+)(?:\[\d+\])?: )?.*)$/s;

/** @type {(line: Api.LogLine, previous: Line | undefined, key: number) => Line} */
function parse({ time, machine, stream, text: whole }, previous, key) {
  const text = whole.length > longestLine ? `${whole.slice(0, longestLine)}…` : whole;
  if (stream === "stdout") return { key, time, machine, level: "OUT", text };
  const [, level, message, component] = entry.exec(text) ?? [];
  if (level) return { key, time, machine, level, component, text: message };
  return { key, time, machine, level: "", component: text.startsWith("    ") ? previous?.component : undefined, text };
}

/** @type {(name: string, component?: string) => Followed} */
function useLog(name, component) {
  const [state, setState] = useState(/** @type {Followed} */ ({}));
  useEffect(() => {
    const running = new AbortController();
    const { signal } = running;
    async function read() {
      let [after, serial, kept, previous] = ["", 0, /** @type {Line[]} */ ([]), /** @type {Line | undefined} */ (undefined)];
      while (!signal.aborted) {
        try {
          const query = after ? { after, wait: 20 } : { tail: component ? 5 * mostLines : mostLines };
          /** @type {Api.Logs} */
          const logs = await call("GET", ["topologies", name, "logs"], { query, signal });
          const added = logs.lines.map((line) => (previous = parse(line, previous, serial++)));
          kept = [...kept, ...added.filter((line) => !component || line.component === component)].slice(-mostLines);
          after = logs.next;
          setState({ data: { lines: kept, unreachable: logs.unreachable } });
          // A reader that has fallen behind catches up without a rest.
          await pause(logs.lines.length > mostLines / 2 ? 0 : 400, signal);
        } catch (thrown) {
          if (!signal.aborted) setState((old) => ({ ...old, error: asApiError(thrown) }));
          await pause(3000, signal);
        }
      }
    }
    read();
    return () => running.abort();
  }, [name, component]);
  return state;
}

/** @param {Line} line */
const row = ({ key, time, machine, level, text }) =>
  el(
    "div.line",
    { key },
    el("time", { title: `${time} on ${machine}` }, clock(time)),
    el("span.level", { "data-level": level }, level),
    el("span", text),
  );

/** @param {{name: string, component?: string}} props */
export function Log({ name, component }) {
  const live = useLog(name, component);
  const [frozen, setFrozen] = useState(/** @type {Followed | undefined} */ (undefined));
  const followed = frozen ?? live;
  const filter = queried("filter");
  const rows = useMemo(
    () =>
      (followed.data?.lines ?? []).filter(({ level, text }) => `${level} ${text}`.toLowerCase().includes(filter.toLowerCase())).map(row),
    [followed.data, filter],
  );
  const pane = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => {
    if (!frozen) pane.current?.scrollTo(0, pane.current.scrollHeight);
  }, [rows, frozen]);
  // Scrolling up to read holds the log still.
  const onScroll = () => {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = pane.current ?? {};
    if (!frozen && scrollHeight - scrollTop - clientHeight > 40) setFrozen(live);
  };
  const nothing = filter
    ? empty("No line matches", `The filter looks at the last ${count(mostLines)} lines.`)
    : empty("Nothing has been logged", "Lines appear here as they are written.");
  return card(
    "Log",
    loaded(followed, (data) => [
      unreachable(data.unreachable),
      rows.length
        ? el(
            "div.log",
            { ref: pane, onScroll, tabIndex: 0, role: "log", "aria-live": "off", "aria-label": "Log", class: component && "short" },
            rows,
          )
        : nothing,
    ]),
    el("input.filter", {
      type: "search",
      placeholder: "Filter",
      "aria-label": "Filter lines",
      value: filter,
      onInput: withValue((text) => setQuery({ filter: text })),
    }),
    checkbox("Follow", { checked: !frozen, onChange: () => setFrozen(frozen ? undefined : live) }),
  );
}
