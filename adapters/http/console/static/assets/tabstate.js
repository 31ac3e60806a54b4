// What a tab keeps over a reload. Signing out clears it.

/**
 * @param {string} name
 * @param {object} value
 */
export function remember(name, value) {
  try {
    sessionStorage.setItem(`sandbox.${name}`, JSON.stringify(value));
  } catch {
    // It does not fit, and an older value would pass for the latest.
    sessionStorage.removeItem(`sandbox.${name}`);
  }
}

/**
 * @param {string} name
 * @returns {any}
 */
export const recall = (name) => JSON.parse(sessionStorage.getItem(`sandbox.${name}`) ?? "null") ?? undefined;
