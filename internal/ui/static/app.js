// Chooses the page for the address and the session.
import { call } from "./api.js";
import { Cluster } from "./pages/cluster.js";
import { Deploy } from "./pages/deploy.js";
import { Modules } from "./pages/modules.js";
import { SignIn } from "./pages/signin.js";
import { Tenants } from "./pages/tenants.js";
import { Topologies } from "./pages/topologies.js";
import { Topology } from "./pages/topology.js";
import { Dialogs } from "./parts/dialog.js";
import { TopBar } from "./parts/topbar.js";
import { empty, loaded, noSuchPage } from "./parts/states.js";
import { Toasts } from "./parts/toasts.js";
import { usePoll } from "./poll.js";
import { link, replace, route } from "./route.js";
import { isLocal, may, session } from "./session.js";
import { useEffect, useErrorBoundary, useRef } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";
import { el } from "./view.js";

export function App() {
  const { token, who, refusal } = session.use();
  const { tenant, path } = route.use();
  const identity = usePoll(who ? "" : token, (signal) => identify(token, signal), Infinity);
  const main = useRef(/** @type {HTMLElement | null} */ (null));
  const place = [tenant, ...path].join("/");
  useEffect(() => {
    document.title = [...path.slice(path.length > 1 ? 1 : 0).reverse(), "Shamal"].join(" · ");
    if (who && !path.length) replace(link(["topologies"], {}, tenant || who.tenant || "local"));
    // Whoever uses a keyboard or a screen reader goes on from the new page, unless they are among its tabs.
    if (document.activeElement === document.body) main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [place, who]);
  if (!token) return h(SignIn, { key: refusal });
  if (!who || !path.length) {
    return el(
      "main",
      loaded(identity, () => null),
    );
  }
  return [
    el("button.skip", { onClick: () => main.current?.focus() }, "Skip to the page"),
    h(TopBar, { who }),
    el("main", { ref: main, tabIndex: -1 }, h(Page, { key: [tenant, ...path.slice(0, 2)].join("/"), path })),
    h(Dialogs, null),
    h(Toasts, null),
  ];
}

/** @type {(token: string, signal: AbortSignal) => Promise<void>} */
async function identify(token, signal) {
  session.set({ token, who: await call("GET", ["whoami"], { tenant: "", signal }) });
}

/** @param {{path: string[]}} props */
function Page({ path: [page, name, ...below] }) {
  const [fault, retry] = useErrorBoundary();
  if (fault)
    return el(
      "div.notice.bad",
      { role: "alert" },
      `This page could not be drawn: ${fault} `,
      el("button", { onClick: retry }, "Try again"),
    );
  const [{ who }, { tenant }] = [session.get(), route.get()];
  if (who && !isLocal() && !may("operator") && tenant !== who.tenant) {
    const own = el("a", { href: link(["topologies"], {}, who.tenant) }, "Go to its topologies");
    return empty("This link is to another tenant", `It names ${tenant}, and this token belongs to ${who.tenant}.`, own);
  }
  if (page === "topologies") return name ? h(Topology, { name, below }) : h(Topologies, null);
  if (isLocal()) return noSuchPage();
  if (page === "deploy") return h(Deploy, { name });
  if (page === "modules") return h(Modules, null);
  if (page === "cluster") return h(Cluster, null);
  if (page === "tenants") return h(Tenants, null);
  return noSuchPage();
}
