// The bar above every page, and the keys that do what it does.
import { useGet } from "../poll.js";
import { go, link, route } from "../route.js";
import { isLocal, may, signOut } from "../session.js";
import { toggleTheme } from "../theme.js";
import { useEffect } from "../vendor/hooks.js";
import { el, withValue } from "../view.js";
import { facts } from "./blocks.js";
import { ask } from "./dialog.js";

function destinations() {
  return [
    { page: "topologies", label: "Topologies", key: "t", shown: true },
    { page: "modules", label: "Modules", key: "m", shown: true },
    { page: "deploy", label: "Deploy", key: "d", shown: may("deployer") },
    { page: "cluster", label: "Cluster", key: "c", shown: may("operator") },
    { page: "tenants", label: may("operator") ? "Tenants" : "Quota", key: "q", shown: true },
  ].filter(({ shown }) => shown && !isLocal());
}

function showKeys() {
  const keys = [
    ...destinations().map(({ key, label }) => [`Go to ${label}`, `g ${key}`]),
    ["Go to a topology's tab", "1 to 5"],
    ["Go to the page's filter", "/"],
    ["Show this list", "?"],
  ];
  ask({ title: "Keys", content: facts(keys.map(([does, key]) => [does, el("kbd", key)])) });
}

/** Loads the page afresh, so that whoever signs in next finds no draft, message or address of this user's. */
function leave() {
  signOut();
  location.replace(location.pathname);
}

let previousKey = "";

/** @param {KeyboardEvent} event */
function onKey(event) {
  const typing = /** @type {Element} */ (event.target).closest("input:not([type=checkbox]), textarea, select, dialog");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const destination = previousKey === "g" && destinations().find(({ key }) => key === event.key);
  previousKey = event.key;
  if (destination) go(link([destination.page]));
  else if (event.key === "?") showKeys();
  else if (event.key === "/") /** @type {HTMLElement | null} */ (document.querySelector(".filter"))?.focus();
  else if (/^[1-9]$/.test(event.key))
    /** @type {HTMLElement | null} */ (document.querySelector(`.tabs a:nth-child(${event.key})`))?.click();
  else return;
  event.preventDefault();
}

/** @param {{who: Api.Whoami}} props */
export function TopBar({ who }) {
  const { tenant, path } = route.use();
  /** @type {import("../poll.js").Polled<Api.Tenants>} */
  const { data } = useGet(may("operator") ? ["tenants"] : undefined, 30, { tenant: "" });
  useEffect(() => {
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
  const tenants = [...new Set([who.tenant, tenant, ...(data?.tenants ?? []).map(({ name }) => name)])].sort();
  const chooser = el(
    "select",
    { "aria-label": "Tenant", value: tenant, onChange: withValue((chosen) => go(link([path[0]], {}, chosen))) },
    tenants.map((name) => el("option", { value: name }, name)),
  );
  return el(
    "header.topbar",
    el(
      "a.brand",
      { href: link(["topologies"], {}, may("operator") || isLocal() ? tenant : who.tenant) },
      el("img", { src: "ui/icon.svg", alt: "" }),
      "Shamal",
    ),
    el(
      "nav",
      { "aria-label": "Main" },
      destinations().map(({ page, label }) =>
        el("a", { href: link([page]), "aria-current": path[0] === page ? "page" : undefined }, label),
      ),
    ),
    el(
      "div.actions",
      may("operator") ? chooser : el("span.muted", isLocal() ? "Local run" : `${who.tenant} · ${who.role}`),
      el("button.plain.minor", { "aria-label": "Keys", title: "Keys", onClick: showKeys }, "?"),
      el("button.plain", { "aria-label": "Switch theme", title: "Switch theme", onClick: toggleTheme }, el("span.half")),
      !isLocal() && el("button.plain", { onClick: leave }, "Sign out"),
    ),
  );
}
