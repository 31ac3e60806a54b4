// The view in which code is written and run: check, confirm, execute.
/** @import {Overview} from "./types.js" */
import { call } from "./api.js";
import { isAsking } from "./dialog.js";
import { part } from "./dom.js";
import { draft, save, startDraft } from "./draft.js";
import { confirmRun } from "./review.js";
import { startLibrary } from "./library.js";
import { refreshSessions, runOptions, startOptions } from "./options.js";
import { persist, report } from "./problems.js";
import { execute, startRuns } from "./runs.js";

const runButton = part("button", "run");

async function run() {
  const options = !runButton.hidden && !runButton.disabled && runOptions();
  if (!options) return;
  const { title, language, content: code, artifact, edited } = draft();
  const request = { language, code, ...options };
  const hadFocus = document.activeElement === runButton;
  runButton.disabled = true;
  try {
    if (!(await confirmRun(title, code, options, await call("POST", "check", request)))) return;
    // With its revision, an artifact runs only if it is still what the person confirmed.
    if (artifact && !edited) await execute(title, `artifacts/${artifact.id}/execute`, { ...options, revision: artifact.revision });
    else await execute(title, "execute", request);
    if (options.session) await refreshSessions();
  } finally {
    runButton.disabled = false;
    if (hadFocus && document.activeElement === document.body) runButton.focus({ preventScroll: true });
  }
}

/** @param {KeyboardEvent} event */
function shortcut(event) {
  if (!(event.ctrlKey || event.metaKey) || (event.key !== "Enter" && event.key !== "s")) return;
  event.preventDefault();
  if (!isAsking()) (event.key === "s" ? save : run)();
}

/** @returns {Promise<(leaving: AbortSignal) => void>} */
export async function startWorkbench() {
  /** @type {Overview} */
  const overview = await persist(() => call("GET", "status"));
  const { mode, backend } = overview;
  part("span", "setup").textContent = `${mode} mode · ${backend.problem ? "no" : backend.name} backend`;
  if (backend.problem) report(backend.problem);
  startOptions(overview);
  startDraft(overview);
  startLibrary();
  startRuns();
  runButton.onclick = run;
  return (leaving) => addEventListener("keydown", shortcut, { signal: leaving });
}
