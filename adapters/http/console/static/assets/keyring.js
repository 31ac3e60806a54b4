// The tokens that this browser is signed in with. Secrets are only in local storage, so that one tab can remove them for all.
// A tab's own storage has just the name of the token that it uses.

/** @typedef {{name: string, secret: string}} Key */

const ringKey = "sandbox.tokens";
const tabKey = "sandbox.identity";
// The first release kept one token, without its name.
const releasedKey = "sandbox.token";

/** @returns {Key[]} A new tab takes the first. */
export function keys() {
  const released = localStorage.getItem(releasedKey);
  return released ? [{ name: "", secret: released }] : JSON.parse(localStorage.getItem(ringKey) ?? "[]");
}

/** @param {Key[]} all */
function store(all) {
  localStorage.removeItem(releasedKey);
  if (all.length) localStorage.setItem(ringKey, JSON.stringify(all));
  else localStorage.removeItem(ringKey);
}

/** The name of the token that this tab has used, if any. */
export const tabIdentity = () => sessionStorage.getItem(tabKey);

/**
 * Makes a key this tab's. What the tab kept for another token is deleted.
 * @param {Key} key
 */
export function keep(key) {
  const all = keys(), known = all.findIndex(({ name, secret }) => name === key.name || secret === key.secret);
  store(known < 0 ? [...all, key] : all.with(known, key));
  if (tabIdentity() !== key.name) sessionStorage.clear();
  sessionStorage.setItem(tabKey, key.name);
}

/** @param {string} secret */
export const forget = (secret) => store(keys().filter((key) => key.secret !== secret));

export const forgetAll = () => store([]);
