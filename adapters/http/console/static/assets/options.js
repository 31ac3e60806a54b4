// The controls for how code runs: environment, limits, stdin, session, packages, folder and cases.
/** @import {Overview, RunOptions} from "./types.js" */
import { call, latest } from "./api.js";
import { readCases, startCases } from "./cases.js";
import { ask } from "./dialog.js";
import { fill, h, part } from "./dom.js";
import { recall, remember } from "./tabstate.js";

const mebibyte = 2 ** 20;

const environment = part("select", "environment");
const timeout = part("input", "timeout");
const memory = part("input", "memory");
const stdin = part("textarea", "stdin");
const session = part("input", "session");
const packages = part("input", "packages");
const folder = part("select", "folder");
const controls = [environment, timeout, memory, stdin, session, packages, folder];
const sessions = part("datalist", "sessions");
const close = part("button", "close-session");

export const sessionName = () => session.value.trim();
export const environmentName = () => environment.value || undefined;

/** @param {string} name */
export function useSession(name) {
  session.value = name;
  session.dispatchEvent(new Event("input", { bubbles: true }));
}

function render() {
  // The controls fold away, but what is set in them must not be forgotten.
  const set = [stdin.value && "stdin", sessionName(), packages.value.trim() && "packages", folder.value && "folder"].filter(Boolean).join(" · ");
  Object.assign(part("span", "inputs-set"), { textContent: set, hidden: !set });
  const cases = readCases().length;
  Object.assign(part("span", "cases-set"), { textContent: cases, hidden: !cases });
  close.disabled = ![...sessions.options].some(({ value }) => value === sessionName());
}

const list = latest((/** @type {{name: string}[]} */ open) => {
  fill(sessions, ...open.map(({ name }) => h("option", { value: name })));
  render();
});

export const refreshSessions = () => list("sessions");

async function closeSession() {
  const name = sessionName();
  if (!(await ask(`Close the session “${name}”?`, ["Its variables and files are deleted."], [{ label: "Close session", tone: "danger" }]))) return;
  await call("DELETE", `sessions/${encodeURIComponent(name)}`);
  useSession("");
  await refreshSessions();
}

/** @returns {RunOptions | undefined} Nothing if a control is wrong, which the browser then points out. */
export function runOptions() {
  if (!timeout.reportValidity() || !memory.reportValidity()) return undefined;
  const cases = readCases();
  return {
    timeout: timeout.valueAsNumber,
    memory: memory.valueAsNumber * mebibyte || undefined,
    environment: environmentName(),
    // A comma separates packages, unless it is within one, as in "a>=1,<2" or "a[b,c]".
    packages: packages.value.split(/,*\s+|,(?![<>=!~]|[^[]*\])/).filter(Boolean),
    ...(folder.value && { mounts: [{ from: folder.value, mode: cases.length ? "read" : "edit" }], workdir: folder.value }),
    ...(cases.length ? { cases } : { stdin: stdin.value || undefined, session: sessionName() || undefined, last_value: true }),
  };
}

/** @param {Overview} overview */
export function startOptions({ limits, environments, shares = [] }) {
  const named = environments ?? [];
  fill(environment,
    !named.some((each) => each.default) && new Option("default", ""),
    ...named.map((each) => h("option", { value: each.name, title: each.description ?? "", selected: !!each.default }, each.name)));
  fill(folder, new Option("None", ""), ...shares.map((share) => new Option(share.folder, share.folder)));
  part("label", "folder-field").hidden = !shares.length;
  timeout.valueAsNumber = limits.timeout_seconds;
  timeout.max = String(limits.max_timeout_seconds);
  memory.placeholder = String(Math.round(limits.memory_bytes / mebibyte));
  memory.max = String(Math.floor(limits.max_memory_bytes / mebibyte));

  const { values = {}, cases = [] } = recall("options") ?? {};
  for (const control of controls) {
    const value = values[control.id];
    // An environment or a folder may have left the server's settings.
    const offered = !(control instanceof HTMLSelectElement) || [...control.options].some((option) => option.value === value);
    if (value !== undefined && offered) control.value = value;
  }
  startCases(cases);
  for (const source of [...controls, part("details", "cases")]) {
    source.addEventListener("input", () => {
      remember("options", { values: Object.fromEntries(controls.map(({ id, value }) => [id, value])), cases: readCases() });
      render();
    });
  }
  part("details", "inputs").ontoggle = session.onfocus = refreshSessions;
  close.onclick = closeSession;
  render();
}
