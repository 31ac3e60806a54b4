// The caller's runs: their list, and the one that the result panel shows.
/** @import {Run} from "./types.js" */
import { call, latest } from "./api.js";
import { onChange } from "./changes.js";
import { fill, fillList, part } from "./dom.js";
import { when } from "./format.js";
import { reveal } from "./reveal.js";
import { RunView } from "./runview.js";
import { keepReading, readStream, whileVisible } from "./streams.js";
import { empty, stateBadge } from "./widgets.js";

const maxListed = 50;

/** @type {Run[]} */
let runs = [];
/** @type {RunView | undefined} */
let shown;
/**
 * The run that this tab started, while its stream is open. Closing the stream cancels it.
 * @type {{view: RunView, connection: AbortController} | undefined}
 */
let own;
let following = new AbortController();

/** @param {Run} run */
const titleOf = (run) => run.title || "Unsaved code";

function render() {
  fill(part("span", "result-state"), shown && stateBadge(shown.state));
  const cancelButton = part("button", "cancel"), clearButton = part("button", "clear"), focused = document.activeElement;
  cancelButton.hidden = !shown || shown.finished;
  clearButton.hidden = !shown?.finished;
  if ([cancelButton, clearButton].some((button) => button.hidden && button === focused)) part("div", "result-body").focus();
  part("p", "runs-empty").hidden = runs.length > 0;
  fillList(part("ul", "runs"), runs.map((run) => ({
    id: run.id, name: reveal(titleOf(run)), detail: `${run.language} · ${when(run.created_at)}`,
    mark: stateBadge(run.state === "finished" ? run.status ?? run.state : run.state),
  })), shown?.run?.id, open);
}

/** @param {RunView} [view] */
function show(view) {
  following.abort();
  following = new AbortController();
  shown = view;
  fill(part("div", "result-body"), view?.element ?? empty("Run some code, and its output, plots and files appear here."));
  if (view) part("section", "result").scrollIntoView({ block: "nearest" });
  render();
}

/** @param {string} id */
function open(id) {
  const run = runs.find((listed) => listed.id === id);
  if (own?.view.run?.id === id) show(own.view);
  else if (run) follow(run);
}

/** @param {Run} run */
function follow(run) {
  const view = new RunView(titleOf(run), () => {
    if (view.finished) following.abort();
    render();
  });
  show(view);
  view.hear("run", run);
  whileVisible((signal) => keepReading(`runs/${run.id}`, signal, view.hear), following.signal);
}

async function cancel() {
  if (shown?.run) await call("POST", `runs/${shown.run.id}/cancel`);
  else own?.connection.abort();
}

/**
 * Starts a run and shows it. Returns when it has ended.
 * @param {string} title
 * @param {string} path
 * @param {object} request
 */
export async function execute(title, path, request) {
  const view = new RunView(title, render), connection = new AbortController();
  own = { view, connection };
  show(view);
  let failure;
  await readStream(path, { ...request, last_value: true }, connection.signal, view.hear).catch((error) => (failure = error));
  own = undefined;
  if (view.finished) return;
  if (connection.signal.aborted) view.fail("The run was cancelled.", "cancelled");
  else if (view.run && view === shown) follow({ ...view.run, title });
  else view.fail(failure ?? "The connection to the server broke: look for the run in the list.");
}

export function startRuns() {
  part("button", "cancel").onclick = cancel;
  part("button", "clear").onclick = () => show();
  /** @type {Map<string, Run>} What was heard since the list was asked for, which may be newer than the answer. */
  const heard = new Map();
  /** @param {Run[]} known */
  const merge = (known) => {
    runs = [...heard.values(), ...known.filter(({ id }) => !heard.has(id))]
      .sort((a, b) => Date.parse(b.created_at) - Date.parse(a.created_at)).slice(0, maxListed);
    for (const id of heard.keys()) if (!runs.some((run) => run.id === id)) heard.delete(id);
    render();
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
  addEventListener("beforeunload", (event) => own && event.preventDefault());
  show();
}
