// Signs in, starts the views that the token's roles allow, and shows the one that the address names.
import { startApprovals } from "./approvals.js";
import { startAudit } from "./audit.js";
import { refreshAll, startChanges } from "./changes.js";
import { part } from "./dom.js";
import { startProblems } from "./problems.js";
import { signIn } from "./signin.js";
import { startTheme } from "./theme.js";
import { startWorkbench } from "./workbench.js";

/** @typedef {(leaving: AbortSignal, item?: string) => void} Enter */

startProblems();
startTheme();
const me = await signIn();

/** @param {string} role */
const may = (role) => me.roles.includes(role) || me.roles.includes("admin");

/** @type {Map<string, Enter | undefined>} A view that has not started yet has only its tab. */
const views = new Map();
if (may("run")) views.set("workbench", undefined);
if (may("approve")) views.set("approvals", startApprovals());
if (may("admin")) views.set("audit", startAudit());

let visit = new AbortController();
function navigate() {
  const [wanted, item] = location.hash.slice(1).split("/");
  const current = views.has(wanted) ? wanted : [...views.keys()][0];
  for (const name of views.keys()) {
    part("main", name).hidden = name !== current || !views.get(name);
    Object.assign(part("a", `${name}-tab`), { hidden: false, ariaCurrent: name === current ? "page" : null });
  }
  visit.abort();
  visit = new AbortController();
  views.get(current)?.(visit.signal, item);
}

part("span", "who").textContent = me.name;
part("div", "app").hidden = false;
addEventListener("hashchange", navigate);
navigate();
startChanges(me);

// The workbench needs the server's settings. The other views work while those have an error.
if (may("run")) {
  views.set("workbench", await startWorkbench());
  refreshAll();
  if (part("a", "workbench-tab").ariaCurrent) navigate();
}
