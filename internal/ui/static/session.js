// Who is signed in. The token lasts as long as the tab, unless its user asks to be remembered.
import { signal } from "./signal.js";

const key = "shamal.token";
const ranks = ["viewer", "deployer", "admin", "operator"];

export const session = signal(/** @type {{token: string, who?: Api.Whoami, refusal?: string}} */ ({ token: "" }));

export const restore = () => session.set({ token: sessionStorage.getItem(key) ?? localStorage.getItem(key) ?? "" });

/** @type {(token: string, who: Api.Whoami, remember: boolean) => void} */
export function signIn(token, who, remember) {
  (remember ? localStorage : sessionStorage).setItem(key, token);
  session.set({ token, who });
}

/** @param {string} [refusal] why the server no longer takes the token */
export function signOut(refusal) {
  const { token } = session.get();
  for (const storage of [sessionStorage, localStorage]) {
    if (storage.getItem(key) === token) storage.removeItem(key);
  }
  session.set({ token: "", refusal });
}

export const isLocal = () => Boolean(session.get().who?.local);

/**
 * Says which controls to show. The server decides what is allowed.
 * @param {Api.Whoami["role"]} least
 */
export const may = (least) => !isLocal() && ranks.indexOf(session.get().who?.role ?? "") >= ranks.indexOf(least);
