// The view in which code is written and run: check, confirm, execute.
/** @import {Overview} from "./types.js" */
import { call, latest } from "./api.js";
import { startChangeList } from "./changelist.js";
import { onChange } from "./changes.js";
import { isAsking } from "./dialog.js";
import { part } from "./dom.js";
import { draft, save, startDraft } from "./draft.js";
import { filesToSend, startFiles, uploaded } from "./files.js";
import { markAssessment, markResult, startMarks } from "./marks.js";
import { confirmRun } from "./review.js";
import { startLibrary } from "./library.js";
import { refreshSessions, runOptions, startOptions } from "./options.js";
import { dismiss, persist, report } from "./problems.js";
import { execute, startRuns } from "./runs.js";

const runButton = part("button", "run");

/** @param {Overview} overview */
function showSetup({ mode, backend }) {
  part("span", "setup").textContent = `${mode} mode · ${backend.problem ? "no" : backend.name} backend`;
}

const loadSetup = latest(showSetup);
// The server may be restarted or configured anew while the page is open. Nobody asked for this, so a failure is not reported.
const refreshSetup = () => loadSetup("status").catch(() => {});

/** Returns how to start the run that the person confirmed, if they did. */
async function prepare() {
  await uploaded();
  const options = runOptions();
  if (!options) return undefined;
  options.files = await filesToSend(options);
  const { title, named, language, content: code, artifact, edited } = draft();
  const request = { language, code, ...options };
  const assessment = await call("POST", "check", request);
  markAssessment(code, assessment);
  refreshSetup();
  if (!(await confirmRun(title, code, options, assessment))) return undefined;
  // With its revision, an artifact runs only if it is still what the person confirmed.
  if (artifact && !edited) return { title, code, path: `artifacts/${artifact.id}/execute`, body: { ...options, revision: artifact.revision } };
  return { title, code, path: named ? `execute?${new URLSearchParams({ title })}` : "execute", body: request };
}

async function run() {
  if (runButton.hidden || runButton.disabled) return;
  dismiss();
  const hadFocus = document.activeElement === runButton;
  runButton.disabled = true;
  const confirmed = await prepare().finally(() => {
    runButton.disabled = false;
    if (hadFocus && document.activeElement === document.body) runButton.focus({ preventScroll: true });
  });
  if (!confirmed) return;
  const { title, code, path, body } = confirmed;
  markResult(code);
  const result = await execute(title, path, body);
  if (!result) return;
  if (code === draft().content) markResult(code, result);
  if (body.session) await refreshSessions();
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
  showSetup(overview);
  onChange("open", refreshSetup);
  if (overview.backend.problem) report(overview.backend.problem);
  startOptions(overview);
  startDraft(overview);
  startLibrary();
  startRuns();
  startFiles(overview);
  startMarks();
  // Only a token that may use shared folders is told of them.
  if (overview.shares?.length) startChangeList();
  runButton.onclick = run;
  return (leaving) => addEventListener("keydown", shortcut, { signal: leaving });
}
