// The files that code can open. They are a session's, and the first upload starts one if none is named. With workers, they are the tab's.
/** @import {FileStore} from "./filestore.js" */
/** @import {FileEntry, Overview, Run, RunOptions} from "./types.js" */
import { onChange } from "./changes.js";
import { ask } from "./dialog.js";
import { fill, h, part } from "./dom.js";
import { acceptDrops } from "./drop.js";
import { excess, requestFile, sessionStore, tabStore } from "./filestore.js";
import { size } from "./format.js";
import { environmentName, refreshSessions, sessionName, useSession } from "./options.js";
import { download } from "./outputs.js";
import { dismiss, explain } from "./problems.js";
import { reveal } from "./reveal.js";
import { bullets } from "./widgets.js";

/** @typedef {{path: string, file: Blob}} Upload */

const maxListed = 200;

const progress = part("span", "files-progress");
const problem = part("div", "files-problem");

let listing = new AbortController();
let uploads = Promise.resolve();
let inTab = false;
/** @type {FileStore} */
let files;
/** @type {Overview["limits"]} */
let limits;

// A session keeps the environment of its first run, so each environment has its own.
const defaultSession = () => ["workbench", environmentName()].filter(Boolean).join("-");

/** Waits for the uploads that have been asked for. */
export const uploaded = () => uploads;

/**
 * Gives the files that a run would not find in its session, and so must be sent.
 * @param {RunOptions} options
 */
export async function filesToSend({ cases, stdin = "" }) {
  if (!inTab && !cases) return undefined;
  const session = sessionName(), entries = await files.list(session);
  if (!entries.length) return undefined;
  const sizes = entries.map(({ bytes }) => bytes), tooMuch = excess(sizes, limits);
  if (tooMuch) throw new Error(`cases get a copy of the session's files, but ${tooMuch}: delete some, or empty the Session field`);
  if (sizes.reduce((sum, bytes) => sum + bytes, new Blob([stdin]).size) > limits.input_bytes) {
    throw new Error(`stdin and the files together are larger than the limit of ${size(limits.input_bytes)}: shorten stdin, or delete a file`);
  }
  const sent = [];
  for (const { path } of entries) sent.push(await requestFile(path, await files.read(session, path)));
  return sent;
}

/** @param {string[]} sentences */
function complain(sentences) {
  fill(problem, reveal(sentences.join("\n")));
  problem.hidden = !sentences.length;
}

/**
 * @param {string} session
 * @param {FileEntry} entry
 */
function showEntry(session, { path, bytes }) {
  const save = async () => {
    dismiss();
    download(await files.read(session, path), path);
  };
  const remove = async () => {
    if (!(await ask(reveal(`Delete “${path}”?`), ["This can't be undone."], [{ label: "Delete", tone: "danger" }]))) return;
    dismiss();
    complain([]);
    await files.remove(session, path);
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
    const entries = await files.list(session, signal);
    rows = entries.slice(0, maxListed).map((entry) => showEntry(session, entry));
    if (entries.length > maxListed) rows.push(h("li", { className: "muted" }, `There are ${entries.length - maxListed} more.`));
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
  const there = new Set((await files.list(session)).map(({ path }) => path)), replaced = all.filter(({ path }) => there.has(path));
  if (replaced.length && !(await ask("Replace the files that have these names?", [bullets(replaced.map(({ path }) => reveal(path)))], [{ label: "Replace", tone: "primary" }]))) return;
  const failures = [];
  for (const [index, { path, file }] of all.entries()) {
    fill(progress, reveal(`Uploading ${path}${all.length > 1 ? `, ${index + 1} of ${all.length}` : ""}…`));
    try {
      await files.write(session, path, file);
      if (!inTab && !sessionName()) useSession(session);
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
      for (const { path } of await files.list(from)) copies.push({ path, file: await files.read(from, path) });
      return copies;
    });
  });
}

/** @param {Overview} overview */
export function startFiles(overview) {
  limits = overview.limits;
  inTab = !!overview.remote_sessions;
  files = (inTab ? tabStore : sessionStore)(limits);
  if (inTab) part("span", "files-hint").append(" They are kept until you reload or close this tab.");
  else carryFilesOver();
  const picker = part("input", "file-picker");
  part("button", "upload").onclick = () => picker.click();
  picker.onchange = () => {
    const chosen = [...(picker.files ?? [])].map((file) => ({ path: file.name, file }));
    upload(() => chosen);
    picker.value = "";
  };
  acceptDrops(part("main", "workbench"), (dropped) => upload(() => dropped));
  part("input", "session").addEventListener("input", () => {
    fill(part("ul", "file-list"));
    refresh();
  });
  onChange("open", refresh);
  onChange("run", (/** @type {Run} */ run) => run.state === "finished" && run.session === sessionName() && refresh());
}
