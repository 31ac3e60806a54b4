// Where uploads are kept: in a session on the server, or in this tab if the server's sessions are on workers.
/** @import {FileEntry, Overview, RequestFile} from "./types.js" */
import { call, send } from "./api.js";
import { size } from "./format.js";
import { Problem } from "./problems.js";

/**
 * @typedef {object} FileStore
 * @property {(session: string, signal?: AbortSignal) => Promise<FileEntry[]>} list
 * @property {(session: string, path: string) => Promise<Blob>} read
 * @property {(session: string, path: string, file: Blob) => Promise<unknown>} write
 * @property {(session: string, path: string) => Promise<unknown>} remove
 */

// The most files that a request may have.
const maxFiles = 1000;

/**
 * @param {string} session
 * @param {string} path
 */
const address = (session, path) => `sessions/${encodeURIComponent(session)}/files/${path.split("/").map(encodeURIComponent).join("/")}`;

/**
 * @param {Overview["limits"]} limits
 * @returns {FileStore}
 */
export const sessionStore = (limits) => ({
  async list(session, signal) {
    if (!session) return [];
    try {
      /** @type {FileEntry[]} */
      const entries = await (await send("GET", address(session, ""), { signal })).json();
      return entries.filter(({ type, path }) => type === "file" && !path.split("/").includes("__pycache__"));
    } catch (error) {
      if (error instanceof Problem && error.status === 404) return [];
      throw error;
    }
  },
  read: async (session, path) => (await send("GET", address(session, path), {})).blob(),
  async write(session, path, file) {
    if (file.size > limits.disk_bytes) throw new Error(`it has ${size(file.size)}, and a box's disk has ${size(limits.disk_bytes)}: upload a part of it, or raise limits.disk in config.toml`);
    await send("PUT", address(session, path), { body: file });
  },
  remove: (session, path) => call("DELETE", address(session, path)),
});

/**
 * Says how files would pass the limits of one request, if they would.
 * @param {number[]} sizes
 * @param {Overview["limits"]} limits
 */
export function excess(sizes, limits) {
  const total = sizes.reduce((sum, bytes) => sum + bytes, 0);
  if (sizes.length > maxFiles) return `a run can be sent ${maxFiles} files, and there would be ${sizes.length}`;
  return total > limits.input_bytes && `a run can be sent ${size(limits.input_bytes)} of files, and there would be ${size(total)}`;
}

/**
 * Has the same files for every session.
 * @param {Overview["limits"]} limits
 * @returns {FileStore}
 */
export function tabStore(limits) {
  /** @type {Map<string, Blob>} */
  const files = new Map();
  return {
    list: async () => [...files].map(([path, file]) => ({ path, type: "file", bytes: file.size })),
    read: async (_, path) => files.get(path) ?? Promise.reject(new Error(`${path} has been deleted: upload it again`)),
    async write(_, path, file) {
      const tooMuch = excess([...new Map(files).set(path, file).values()].map((each) => each.size), limits);
      if (tooMuch) throw new Error(`on a server with workers, ${tooMuch}: delete other files, or upload a part or a compressed archive`);
      // The browser refuses to read a chosen file once it has changed on the disk, so this keeps a copy.
      files.set(path, new Blob([await file.arrayBuffer()]));
    },
    remove: async (_, path) => files.delete(path),
  };
}

/**
 * @param {string} path
 * @param {Blob} file
 * @returns {Promise<RequestFile>}
 */
export const requestFile = (path, file) => new Promise((resolve, reject) => {
  const reader = new FileReader();
  reader.onload = () => resolve({ path, encoding: "base64", content: String(reader.result).split(",")[1] ?? "" });
  reader.onerror = () => reject(reader.error);
  reader.readAsDataURL(file);
});
