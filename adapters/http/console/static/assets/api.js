// Requests to the server. Paths are relative, so that a proxy may put the console under a prefix.
import { Problem } from "./problems.js";

let ownToken = "";
let onRevoked = () => {};

/**
 * @param {string} token
 * @param {() => void} revoked Is called when the server no longer accepts it.
 */
export function useToken(token, revoked) {
  ownToken = token;
  onRevoked = revoked;
}

/**
 * @param {string} token Need not be the one in use.
 * @returns {Promise<import("./types.js").Me>}
 */
export const identify = async (token) => (await send("GET", "me", { token })).json();

/**
 * Gives a response that is a success, or throws a Problem. Its status is 0 if there was no answer.
 * @param {string} method
 * @param {string} path
 * @param {{body?: object, accept?: string, signal?: AbortSignal, token?: string, extraHeaders?: Record<string, string>}} options A body is sent as JSON, unless it is a Blob.
 */
export async function send(method, path, { body, accept = "application/json", signal, token = ownToken, extraHeaders }) {
  const headers = new Headers({ ...extraHeaders, Authorization: `Bearer ${token}`, Accept: accept });
  if (body) headers.set("Content-Type", body instanceof Blob ? "application/octet-stream" : "application/json");
  const response = await fetch(`api/${path}`, { method, headers, signal, body: body instanceof Blob ? body : JSON.stringify(body), cache: "no-store" }).catch(() => {
    throw new Problem({ status: 0, detail: "The server did not answer: check that sandbox serve is running, and try again." });
  });
  if (response.ok) return response;
  if (response.status === 401 && token === ownToken) onRevoked();
  // A proxy's error page is not JSON.
  throw new Problem({ ...(await response.json().catch(() => ({}))), status: response.status });
}

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function call(method, path, body) {
  const response = await send(method, path, { body });
  return response.status === 204 ? undefined : response.json();
}

/**
 * Makes a function that fetches something and shows it, unless a later call has overtaken it.
 * @param {(answer: any) => void} show
 * @returns {(path: string) => Promise<void>}
 */
export function latest(show) {
  let calls = 0;
  return async (path) => {
    const turn = ++calls;
    const answer = await call("GET", path);
    if (turn === calls) show(answer);
  };
}
