/**
 * @typedef {{stdout?: string, stderr?: string, message?: string}} Output
 * @typedef {{symbol: string, capability: string, line: number}} Finding
 * @typedef {{verdict: string, reasons: string[], language: string, timeout_seconds: number, reaches: string[], findings: Finding[]}} Assessment
 */

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const editor = /** @type {HTMLFormElement} */ (element("editor"));
const dialog = /** @type {HTMLDialogElement} */ (element("confirmation"));

/** @type {Record<string, string>} */
const STATES = { queued: "queued", pending_approval: "waiting for approval", running: "running" };

let connection = new AbortController();

/** @param {string} path @param {object} body */
async function post(path, body) {
  const answer = await fetch(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), signal: connection.signal });
  if (!answer.ok) throw new Error((await answer.json()).detail);
  return answer;
}

/**
 * Reads server-sent events. Each has one line of JSON as its data.
 * @param {Response} answer @returns {AsyncGenerator<[string, any]>}
 */
async function* events(answer) {
  const reader = answer.body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk; (chunk = (await reader?.read())?.value); ) {
    const blocks = (rest + chunk).split("\n\n");
    rest = blocks.pop() ?? "";
    for (const block of blocks) {
      const [, name, data] = block.match(/^event: (\w+)\ndata: (.*)$/s) ?? [];
      if (name) yield [name, JSON.parse(data)];
    }
  }
}

/**
 * Code can print anything, so what it prints goes in as text. A part that is not given stays as it is.
 * @param {string} status @param {Output} output
 */
function show(status, { stdout, stderr, message } = {}) {
  for (const [id, text] of Object.entries({ status, stdout, stderr, message })) if (text !== undefined) element(id).textContent = text;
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
  show("", { stdout: "", stderr: "", message: "" });
  /** @type {Assessment} */
  const check = await (await post("/check", request)).json();
  if (check.verdict === "deny") return show("denied", { message: check.reasons.join(" ") });
  if (!(await confirmed(check))) return;

  for await (const [name, data] of events(await post("/run", request))) {
    if (name === "run" && data.state in STATES) show(STATES[data.state]);
    if (name === "stdout" || name === "stderr") element(name).append(data.text);
    if (name === "result") return show(data.status, data);
    if (name === "error") throw new Error(data.detail);
  }
  throw new Error("The connection broke before the run ended.");
}

/** @param {boolean} busy */
function setBusy(busy) {
  element("run").toggleAttribute("disabled", busy);
  element("stop").toggleAttribute("disabled", !busy);
}

editor.addEventListener("submit", (event) => {
  event.preventDefault();
  connection = new AbortController();
  setBusy(true);
  run()
    .catch((error) => (connection.signal.aborted ? show("cancelled") : show("failed", { message: error.message })))
    .finally(() => setBusy(false));
});
// Closing the connection cancels the run. A browser may keep a page that was left, with its connections, for the Back button.
element("stop").addEventListener("click", () => connection.abort());
addEventListener("pagehide", () => connection.abort());
