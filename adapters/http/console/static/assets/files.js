// The files that code can open. They are a session's, and the first upload starts one if none is named.
/** @import {FileEntry, Overview, Run} from "./types.js" */
import { call, send } from "./api.js";
import { onChange } from "./changes.js";
import { ask } from "./dialog.js";
import { fill, h, part } from "./dom.js";
import { acceptDrops } from "./drop.js";
import { size } from "./format.js";
import { environmentName, refreshSessions, sessionName, useSession } from "./options.js";
import { download } from "./outputs.js";
import { dismiss, explain, Problem } from "./problems.js";
import { reveal } from "./reveal.js";
import { bullets } from "./widgets.js";

/** @typedef {{path: string, file: Blob}} Upload */

const maxListed = 200;

const progress = part("span", "files-progress");
const problem = part("div", "files-problem");

let listing = new AbortController();
let uploads = Promise.resolve();
let maxBytes = Infinity;

// A session keeps the environment of its first run, so each environment has its own.
const defaultSession = () => ["workbench", environmentName()].filter(Boolean).join("-");

/** Waits for the uploads that have been asked for. */
export const uploaded = () => uploads;

/**
 * @param {string} session
 * @param {string} path
 */
const address = (session, path) => `sessions/${encodeURIComponent(session)}/files/${path.split("/").map(encodeURIComponent).join("/")}`;

/**
 * @param {string} session
 * @param {string} path
 */
const read = async (session, path) => (await send("GET", address(session, path), {})).blob();

/** @param {string[]} sentences */
function complain(sentences) {
  fill(problem, reveal(sentences.join("\n")));
  problem.hidden = !sentences.length;
}

/**
 * @param {string} session
 * @param {AbortSignal} [signal]
 */
async function filesOf(session, signal) {
  try {
    /** @type {FileEntry[]} */
    const entries = await (await send("GET", address(session, ""), { signal })).json();
    return entries.filter(({ type, path }) => type === "file" && !path.split("/").includes("__pycache__"));
  } catch (error) {
    if (error instanceof Problem && error.status === 404) return [];
    throw error;
  }
}

/**
 * @param {string} session
 * @param {FileEntry} entry
 */
function showEntry(session, { path, bytes }) {
  const save = async () => {
    dismiss();
    download(await read(session, path), path);
  };
  const remove = async () => {
    if (!(await ask(reveal(`Delete “${path}”?`), ["This can't be undone."], [{ label: "Delete", tone: "danger" }]))) return;
    dismiss();
    complain([]);
    await call("DELETE", address(session, path));
    await refresh();
  };
  return h("li", {}, h("span", { className: "name" }, reveal(path)), h("span", { className: "muted" }, size(bytes)),
    h("button", { className: "quiet small", ariaLabel: `Download ${path}`, onclick: save }, "Download"),
    h("button", { className: "quiet small", ariaLabel: `Delete ${path}`, onclick: remove }, "Delete"));
}

async function refresh() {
  // The answer comes after the session's runs, and holds one of the browser's few connections until then.
  listing.abort();
  const { signal } = (listing = new AbortController()), session = sessionName();
  let rows;
  try {
    const files = session ? await filesOf(session, signal) : [];
    rows = files.slice(0, maxListed).map((entry) => showEntry(session, entry));
    if (files.length > maxListed) rows.push(h("li", { className: "muted" }, `There are ${files.length - maxListed} more.`));
  } catch (error) {
    rows = [h("li", { className: "muted" }, explain(error))];
  }
  if (!signal.aborted) fill(part("ul", "file-list"), ...rows);
}

/**
 * @param {string} session
 * @param {Upload[]} all
 */
async function store(session, all) {
  const there = new Set((await filesOf(session)).map(({ path }) => path)), replaced = all.filter(({ path }) => there.has(path));
  if (replaced.length && !(await ask("Replace the files that have these names?", [bullets(replaced.map(({ path }) => reveal(path)))], [{ label: "Replace", tone: "primary" }]))) return;
  const failures = [];
  for (const [index, { path, file }] of all.entries()) {
    fill(progress, reveal(`Uploading ${path}${all.length > 1 ? `, ${index + 1} of ${all.length}` : ""}…`));
    try {
      if (file.size > maxBytes) throw new Error(`it has ${size(file.size)}, and a box's disk has ${size(maxBytes)}: upload a part of it, or raise limits.disk in config.toml`);
      await send("PUT", address(session, path), { body: file });
      if (!sessionName()) useSession(session);
    } catch (error) {
      failures.push(`${path} was not uploaded. ${explain(error)}`);
      complain(failures);
    }
  }
  await Promise.all([refresh(), refreshSessions()]);
}

/** @param {() => Upload[] | Promise<Upload[]>} choose Is called once the earlier uploads have ended. */
function upload(choose) {
  const session = sessionName() || defaultSession();
  dismiss();
  complain([]);
  uploads = uploads.then(async () => {
    fill(progress, "Uploading…");
    await store(session, await choose());
  }).catch((error) => complain([explain(error)])).finally(() => fill(progress));
}

/** Someone who has named no session expects their files to be there in another environment too. */
function carryFilesOver() {
  let previous = defaultSession();
  part("select", "environment").addEventListener("input", () => {
    const from = previous;
    previous = defaultSession();
    if (sessionName() !== from || from === previous) return;
    useSession(previous);
    upload(async () => {
      const copies = [];
      for (const { path } of await filesOf(from)) copies.push({ path, file: await read(from, path) });
      return copies;
    });
  });
}

/** @param {Overview} overview */
export function startFiles({ limits }) {
  maxBytes = limits.disk_bytes;
  const picker = part("input", "file-picker");
  part("button", "upload").onclick = () => picker.click();
  picker.onchange = () => {
    const chosen = [...(picker.files ?? [])].map((file) => ({ path: file.name, file }));
    upload(() => chosen);
    picker.value = "";
  };
  acceptDrops(part("main", "workbench"), (dropped) => upload(() => dropped));
  carryFilesOver();
  part("input", "session").addEventListener("input", () => {
    fill(part("ul", "file-list"));
    refresh();
  });
  onChange("open", refresh);
  onChange("run", (/** @type {Run} */ run) => run.state === "finished" && run.session === sessionName() && refresh());
}
