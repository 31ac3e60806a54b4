// Signing in, with a link, a token from an earlier visit or one that is typed, and signing out.
/** @import {Me} from "./types.js" */
import { identify, useToken } from "./api.js";
import { ask } from "./dialog.js";
import { part } from "./dom.js";
import { forget, forgetAll, keep, keys, tabIdentity } from "./keyring.js";
import { explain, persist, Problem } from "./problems.js";
import { reveal } from "./reveal.js";

const linkMark = "#token=";
// Carries the reason for a sign-out across the reload.
const reasonKey = "sandbox.signed-out";
const revoked = "You were signed out, because the token was revoked or this server no longer knows it.";

let leaving = false;
// This listener comes first, so that no unsaved work can keep a signed-out page open.
addEventListener("beforeunload", (event) => leaving && event.stopImmediatePropagation(), { capture: true });

/** @param {string} text A token, or any text with a console link in it. */
function tokenIn(text) {
  const linked = text.split(linkMark)[1]?.split(/\s/)[0];
  // To a query string's parser, a bare plus would be a space.
  return linked === undefined ? text.trim() : new URLSearchParams(`token=${linked.replaceAll("+", "%2B")}`).get("token") ?? "";
}

/** @param {string} address Takes the link's place in the address bar. */
function takeLinkToken(address) {
  if (!location.hash.startsWith(linkMark)) return "";
  const token = tokenIn(location.hash);
  history.replaceState(null, "", address);
  return token;
}

/**
 * Asks the server whose a token is, and waits out an outage. It gives nothing for a token that the server does not know.
 * @param {string} secret
 * @returns {Promise<Me | undefined>}
 */
async function owner(secret) {
  if (!/^[ -~]+$/.test(secret)) return undefined; // A header can't hold it.
  try {
    return await persist(() => identify(secret));
  } catch (error) {
    if (!(error instanceof Problem && error.status === 401)) throw error;
    forget(secret);
    return undefined;
  }
}

/**
 * @param {string} reason Why the form is shown, unless it is simply a first visit.
 * @returns {Promise<string>}
 */
function askForToken(reason) {
  const input = part("input", "token");
  part("p", "outage").hidden = true;
  Object.assign(part("p", "sign-in-problem"), { hidden: !reason, textContent: reason });
  part("main", "sign-in").hidden = false;
  input.select();
  input.focus();
  return new Promise((resolve) => {
    part("form", "sign-in-form").onsubmit = (event) => {
      event.preventDefault();
      resolve(tokenIn(input.value));
    };
  });
}

/**
 * Takes everything off the screen and out of the tab's storage, and loads the page anew.
 * @param {() => void} remember Stores what the next page needs to know.
 */
function leave(remember) {
  if (leaving) return;
  leaving = true;
  document.body.hidden = true;
  const reset = () => {
    sessionStorage.clear();
    remember();
  };
  reset();
  // A view may store something more before the page is gone.
  addEventListener("pagehide", reset);
  history.replaceState(null, "", location.pathname);
  location.reload();
}

/** @param {string} reason */
const signOut = (reason) => leave(() => sessionStorage.setItem(reasonKey, reason));

/**
 * Offers to change this tab's identity to that of a link.
 * @param {Me} me
 * @param {string} secret
 */
async function offerLink(me, secret) {
  const other = await owner(secret);
  if (!other) throw new Problem({ status: 401, detail: `The link's token is unknown or revoked, so you are still signed in as ${me.name}.` });
  if (other.name === me.name) return;
  const warning = reveal(`This tab is signed in as ${me.name}. If you switch, its unsaved work is lost. Other tabs stay as they are.`);
  if (await ask(reveal(`Switch to ${other.name}?`), [warning], [{ label: "Switch", tone: "danger" }])) leave(() => keep({ name: other.name, secret }));
}

/**
 * Keeps the tab signed in for as long as its token is valid, and the browser is not signed out.
 * @param {Me} me
 * @param {string} secret
 */
function stay(me, secret) {
  keep({ name: me.name, secret });
  useToken(secret, () => {
    forget(secret);
    signOut(revoked);
  });
  const check = () => keys().some((key) => key.secret === secret) || signOut("You were signed out in another tab, or the token was revoked.");
  addEventListener("storage", check);
  // A page that the Back button restores has heard no events meanwhile.
  addEventListener("pageshow", check);
  part("button", "sign-out").onclick = async () => {
    const unsaved = !dispatchEvent(new Event("beforeunload", { cancelable: true }));
    if (unsaved && !(await ask("Sign out?", ["Unsaved edits are lost, and runs that this tab started are cancelled."], [{ label: "Sign out", tone: "danger" }]))) return;
    forgetAll();
    signOut("");
  };
  part("main", "sign-in").remove();
  part("p", "outage").hidden = true;
  return me;
}

/** Returns once the server has accepted a token. A tab that has an identity never takes another unasked. */
export async function signIn() {
  /** @type {Me | undefined} */
  let me;
  // Following a link to a page that is open already changes only the fragment.
  addEventListener("hashchange", (event) => {
    if (!location.hash.startsWith(linkMark)) return;
    if (!me) return location.reload();
    event.stopImmediatePropagation();
    offerLink(me, takeLinkToken(event.oldURL));
  });

  const linked = takeLinkToken(location.pathname), identity = tabIdentity();
  let reason = sessionStorage.getItem(reasonKey);
  sessionStorage.removeItem(reasonKey);
  const remembered = keys().filter(({ name }) => (identity === null ? !linked && reason === null : name === identity));
  for (const { secret } of remembered) {
    if ((me = await owner(secret))) {
      if (linked && linked !== secret) offerLink(me, linked);
      return stay(me, secret);
    }
    reason = revoked;
  }
  sessionStorage.clear();
  for (let secret = linked; ; secret = "") {
    try {
      secret ||= await askForToken(reason ?? "");
      if ((me = await owner(secret))) return stay(me, secret);
      reason = "That token is unknown or revoked. Paste a token, or the whole link that sandbox serve printed.";
    } catch (error) {
      reason = explain(error);
    }
  }
}
