// Getting a token: from the link, from an earlier visit, or from the person.
/** @import {Me} from "./types.js" */
import { call, useToken } from "./api.js";
import { part } from "./dom.js";
import { explain } from "./problems.js";

const storageKey = "sandbox.token";
const linkPrefix = "#token=";

function takeLinkToken() {
  if (!location.hash.startsWith(linkPrefix)) return null;
  const token = location.hash.slice(linkPrefix.length);
  history.replaceState(null, "", location.pathname);
  // To a query string's parser, a bare plus would be a space.
  return new URLSearchParams(`token=${token.replaceAll("+", "%2B")}`).get("token");
}

/**
 * Keeps a token if the server knows it.
 * @param {string} token
 * @returns {Promise<Me>}
 */
async function adopt(token) {
  if (!/^[ -~]+$/.test(token)) throw new Error("That is not a token: copy it again, with nothing around it.");
  useToken(token);
  const me = await call("GET", "me");
  localStorage.setItem(storageKey, token);
  return me;
}

/** @returns {Promise<string>} */
function askForToken() {
  const input = part("input", "token");
  part("main", "sign-in").hidden = false;
  input.select();
  input.focus();
  return new Promise((resolve) => {
    part("form", "sign-in-form").onsubmit = (event) => {
      event.preventDefault();
      resolve(input.value.trim());
    };
  });
}

/** Returns once the server has accepted a token. */
export async function signIn() {
  // Following a link to a page that is open already changes only the fragment.
  addEventListener("hashchange", () => {
    const token = takeLinkToken();
    if (!token) return;
    sessionStorage.setItem(storageKey, token);
    location.reload();
  });
  let token = takeLinkToken() ?? sessionStorage.getItem(storageKey) ?? localStorage.getItem(storageKey);
  sessionStorage.removeItem(storageKey);
  for (; ; token = null) {
    try {
      const me = await adopt(token || (await askForToken()));
      part("main", "sign-in").remove();
      return me;
    } catch (error) {
      Object.assign(part("p", "sign-in-problem"), { hidden: false, textContent: explain(error) });
    }
  }
}

/** Signs out every tab of this browser. */
export function startSignOut() {
  part("button", "sign-out").onclick = () => {
    localStorage.removeItem(storageKey);
    location.reload();
  };
  addEventListener("storage", ({ key, newValue }) => {
    if (key === storageKey && newValue === null) location.reload();
  });
}
