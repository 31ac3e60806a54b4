// Numbers, times and names, as people read them.
/** @import {Caller} from "./types.js" */

/** @param {number} ms */
export const duration = (ms) => (ms < 1000 ? `${ms} ms` : `${Number((ms / 1000).toFixed(2))} s`);

/** @param {number} bytes */
export function size(bytes) {
  if (bytes < 1 << 10) return `${bytes} B`;
  return bytes < 1 << 20 ? `${Number((bytes / (1 << 10)).toFixed(1))} KiB` : `${Number((bytes / (1 << 20)).toFixed(1))} MiB`;
}

const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {string} timestamp */
export function when(timestamp) {
  const time = new Date(timestamp);
  return (time.toDateString() === new Date().toDateString() ? clock : calendar).format(time);
}

/** @param {Caller} caller */
export const who = ({ frontend, name, user }) => [name, user && `for ${user}`, `via ${frontend}`].filter(Boolean).join(" ");
