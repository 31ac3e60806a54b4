// The controls for how code runs: environment, timeout, stdin and session.
/** @import {Overview, RunOptions} from "./types.js" */
import { call, latest } from "./api.js";
import { ask } from "./dialog.js";
import { fill, h, part } from "./dom.js";

const environment = part("select", "environment");
const timeout = part("input", "timeout");
const stdin = part("textarea", "stdin");
const session = part("input", "session");
const sessions = part("datalist", "sessions");
const close = part("button", "close-session");

function render() {
  // The controls fold away, but what is set in them must not be forgotten.
  const set = [stdin.value && "stdin", session.value.trim()].filter(Boolean).join(" · ");
  Object.assign(part("span", "inputs-set"), { textContent: set, hidden: !set });
  close.disabled = ![...sessions.options].some(({ value }) => value === session.value.trim());
}

const list = latest((/** @type {{name: string}[]} */ open) => {
  fill(sessions, ...open.map(({ name }) => h("option", { value: name })));
  render();
});

export const refreshSessions = () => list("sessions");

async function closeSession() {
  const name = session.value.trim();
  if (!(await ask(`Close the session “${name}”?`, ["Its variables and files are deleted."], [{ label: "Close session", tone: "danger" }]))) return;
  await call("DELETE", `sessions/${encodeURIComponent(name)}`);
  session.value = "";
  await refreshSessions();
}

/** @returns {RunOptions | undefined} Nothing if a control is wrong, which the browser then points out. */
export function runOptions() {
  if (!timeout.reportValidity()) return undefined;
  return {
    timeout: timeout.valueAsNumber,
    environment: environment.value || undefined,
    stdin: stdin.value || undefined,
    session: session.value.trim() || undefined,
  };
}

/** @param {Overview} overview */
export function startOptions({ limits, environments }) {
  const named = environments ?? [];
  fill(environment,
    !named.some((each) => each.default) && new Option("default", ""),
    ...named.map((each) => h("option", { value: each.name, title: each.description ?? "", selected: !!each.default }, each.name)));
  timeout.valueAsNumber = limits.timeout_seconds;
  timeout.max = String(limits.max_timeout_seconds);
  part("details", "inputs").oninput = render;
  session.onfocus = refreshSessions;
  close.onclick = closeSession;
}
