/**
 * @typedef {{status: string, id: string, stdout: string, stderr: string, message?: string}} Result
 * @typedef {{symbol: string, capability: string, line: number}} Finding
 * @typedef {{verdict: string, reasons: string[], language: string, timeout_seconds: number, reaches: string[], findings: Finding[]}} Assessment
 */

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const editor = /** @type {HTMLFormElement} */ (element("editor"));
const dialog = /** @type {HTMLDialogElement} */ (element("confirmation"));

/** @param {string} path @param {object} [body] */
async function call(path, body) {
  const answer = await fetch(path, body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
  const value = await answer.json();
  if (!answer.ok) throw new Error(value.detail);
  return value;
}

/**
 * Code can print anything, so what it prints goes in as text.
 * @param {string} status @param {string} [output]
 */
function show(status, output = "") {
  element("status").textContent = status;
  element("output").textContent = output;
}

/** @param {Assessment} check @returns {Promise<boolean>} */
function confirmed(check) {
  element("summary").textContent = [
    `${check.language}, for at most ${check.timeout_seconds} seconds`,
    `It can reach: ${check.reaches.join(", ") || "nothing outside its box"}`,
    ...check.findings.map((finding) => `Line ${finding.line} uses ${finding.symbol} (${finding.capability})`),
  ].join("\n");
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true }));
}

async function run() {
  const request = Object.fromEntries(new FormData(editor));
  /** @type {Assessment} */
  const check = await call("/check", request);
  if (check.verdict === "deny") return show("denied", check.reasons.join("\n"));
  if (!(await confirmed(check))) return;

  show("running");
  /** @type {Result} */
  let result = await call("/run", request);
  while (result.status === "pending_approval") {
    show("waiting for approval");
    await new Promise((resolve) => setTimeout(resolve, 500));
    const latest = await call(`/runs/${result.id}`);
    if (latest.error) throw new Error(latest.error.detail);
    result = latest.result ?? result;
  }
  show(result.status, result.stdout + result.stderr + (result.message ?? ""));
}

editor.addEventListener("submit", (event) => {
  event.preventDefault();
  element("run").toggleAttribute("disabled", true);
  run()
    .catch((error) => show("failed", String(error)))
    .finally(() => element("run").toggleAttribute("disabled", false));
});
