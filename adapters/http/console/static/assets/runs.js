// The caller's runs: their list, and the one that the result panel shows.
/** @import {Run} from "./types.js" */
import { call, latest } from "./api.js";
import { onChange } from "./changes.js";
import { fill, fillList, h, part } from "./dom.js";
import { reveal } from "./reveal.js";
import { describe, RunView, stateOf, titleOf } from "./runview.js";
import { keepReading, readStream, whileVisible } from "./streams.js";
import { empty, stateBadge } from "./widgets.js";

// The server keeps no more than the first of these.
const maxKnown = 1000, maxListed = 50;

const search = part("input", "runs-search");
const cancelButton = part("button", "cancel");
const clearButton = part("button", "clear");

/** @type {Run[]} */
let runs = [];
/** @type {RunView | undefined} */
let shown;
/** @type {Map<RunView, AbortController>} The runs that this tab started, while their streams are open. Closing one cancels its run. */
const own = new Map();
/** @type {Map<string, RunView>} The runs whose streams broke. After a restart of the server, only this tab has them. */
const interrupted = new Map();
let following = new AbortController();

/** @param {Run[]} list */
const newestFirst = (list) => list.sort((a, b) => Date.parse(b.created_at) - Date.parse(a.created_at));

function renderList() {
  const words = search.value.toLowerCase().split(/\s+/);
  const lost = [...interrupted.values()].flatMap(({ run }) => run ?? []);
  const listed = newestFirst([...lost, ...runs.filter(({ id }) => !interrupted.has(id))]).filter((run) => {
    const text = [run.id, run.title, run.excerpt, run.language, run.session, run.inputs].join("\n").toLowerCase();
    return words.every((word) => text.includes(word));
  }).slice(0, maxListed);
  Object.assign(part("p", "runs-empty"), {
    hidden: listed.length > 0,
    textContent: search.value ? "Nothing matches." : "Runs appear here as they happen, from every tab.",
  });
  fillList(part("ul", "runs"), listed.map((run) => ({
    id: run.id, name: reveal(titleOf(run)), mark: stateBadge(interrupted.has(run.id) ? "interrupted" : stateOf(run)),
    detail: h("span", { className: "lines" },
      run.title && run.excerpt && h("span", { className: "excerpt" }, reveal(run.excerpt)), h("span", {}, reveal(describe(run)))),
  })), shown?.run?.id, open);
}

function render() {
  const focused = document.activeElement, running = !!shown && !shown.finished && shown.state !== "interrupted";
  fill(part("span", "result-state"), shown && stateBadge(shown.state));
  cancelButton.hidden = !running;
  // Clear has a place of its own, so that the second half of a double click on Cancel can't land on it.
  Object.assign(clearButton, { hidden: !shown, disabled: running });
  if ([cancelButton, clearButton].some((button) => button.hidden && button === focused)) part("div", "result-body").focus();
  renderList();
}

/**
 * Puts a run, or something else, in the result panel.
 * @param {RunView | HTMLElement} [content]
 */
export function show(content) {
  following.abort();
  following = new AbortController();
  shown = content instanceof RunView ? content : undefined;
  fill(part("div", "result-body"), (content instanceof RunView ? content.element : content) ?? empty("Run some code, and its output, plots and files appear here."));
  if (content) part("section", "result").scrollIntoView({ block: "nearest" });
  render();
}

/** @param {string} title */
function newView(title) {
  const view = new RunView(title, () => {
    if (view.run && view.state === "interrupted") interrupted.set(view.run.id, view);
    else if (view.run) interrupted.delete(view.run.id);
    if (view.finished && view === shown) following.abort();
    render();
  });
  return view;
}

/** @param {string} id */
function open(id) {
  const run = runs.find((listed) => listed.id === id);
  let view = [...own.keys()].find((started) => started.run?.id === id) ?? interrupted.get(id);
  if (!view && run) {
    view = newView(titleOf(run));
    view.hear("run", run);
  }
  show(view);
  follow();
}

/** Reads the stream of the run that is shown, if it needs one. */
function follow() {
  const view = shown, id = view?.run?.id;
  if (view && id && !view.finished && !own.has(view)) whileVisible((signal) => keepReading(`runs/${id}`, signal, view.hear), following.signal);
}

async function cancel() {
  if (shown?.run) await call("POST", `runs/${shown.run.id}/cancel`);
  else if (shown) own.get(shown)?.abort();
}

/**
 * Starts a run and shows it. Returns its result, if it has one, when it has ended.
 * @param {string} title
 * @param {string} path
 * @param {object} request
 */
export async function execute(title, path, request) {
  const view = newView(title), connection = new AbortController();
  own.set(view, connection);
  show(view);
  let failure;
  await readStream(path, request, connection.signal, view.hear).catch((error) => (failure = error));
  own.delete(view);
  if (view.finished) return view.result;
  if (connection.signal.aborted) {
    view.fail("The run was cancelled.", "cancelled");
  } else if (view.run) {
    view.hear("lost", {});
    if (view === shown) follow();
  } else {
    view.fail(failure ?? "The connection to the server broke: look for the run in the list.");
  }
  return undefined;
}

export function startRuns() {
  cancelButton.onclick = cancel;
  clearButton.onclick = () => show();
  search.oninput = renderList;
  /** @type {Map<string, Run>} What was heard since the list was asked for, which may be newer than the answer. */
  const heard = new Map();
  /** @param {Run[]} known */
  const merge = (known) => {
    runs = newestFirst([...heard.values(), ...known.filter(({ id }) => !heard.has(id))]);
    for (const { id } of runs.splice(maxKnown)) heard.delete(id);
    for (const { id, state } of runs) if (state === "finished") interrupted.delete(id);
    renderList();
  };
  const list = latest(merge);
  onChange("open", () => {
    heard.clear();
    return list("runs");
  });
  onChange("run", (/** @type {Run} */ run) => {
    heard.set(run.id, run);
    merge(runs);
  });
  addEventListener("beforeunload", (event) => own.size > 0 && event.preventDefault());
  show();
}
