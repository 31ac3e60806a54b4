// One run as the result panel shows it: its output while it runs, then its result.
/** @import {Child} from "./dom.js" */
/** @import {Result, Run, Source} from "./types.js" */
import { call } from "./api.js";
import { showCases } from "./cases.js";
import { showChangeSet } from "./changeset.js";
import { fill, h } from "./dom.js";
import { duration, size, when } from "./format.js";
import { showFile, showOutput } from "./outputs.js";
import { explain, Problem } from "./problems.js";
import { listing, reveal } from "./reveal.js";
import { StreamView } from "./streamview.js";
import { approvalLink, empty, facts, note, section } from "./widgets.js";

/** @param {Run} run */
export const titleOf = (run) => run.title || run.excerpt || `Empty ${run.language} program`;

/** @param {Run} run */
export const describe = ({ language, created_at: created, session, inputs }) =>
  [language, when(created), session && `session ${session}`, inputs].filter(Boolean).join(" · ");

/** @param {Run} run */
export const stateOf = (run) => (run.state === "finished" ? run.status ?? run.state : run.installing ? "installing" : run.state);

/** @param {Run} run */
function showSource(run) {
  const body = h("div", { className: "stack" });
  const load = async () => {
    /** @type {Source} */
    const { code, stdin, args, files, packages } = await call("GET", `runs/${run.id}/source`);
    fill(body,
      facts({ Run: h("code", {}, run.id), Arguments: args && reveal(args), Files: files && reveal(files), Packages: packages && reveal(packages.join(", ")) }),
      listing(code, run.language),
      stdin && section("Stdin", listing(stdin)));
  };
  const details = h("details", { className: "source" }, h("summary", {}, "Code and inputs"), body);
  details.ontoggle = () => details.open && load().catch((error) => fill(body, note("bad", explain(error))));
  return details;
}

/**
 * The server's sentence about a failed install has the installer's whole output inside it. This gives that lines of its own.
 * @param {unknown} error
 * @returns {Child[]}
 */
function showError(error) {
  const [, packages, cause] = /^(.*?) could not be installed: (.*)/s.exec(typeof error === "string" ? error : "") ?? [];
  if (!cause) return [explain(error)];
  const [, tool, output, advice] = /^(\S+) said \((.*)\): (.*)/s.exec(cause) ?? [];
  return [
    h("strong", {}, `Could not install ${packages}, so the code did not run.`), `\n${explain(advice ?? cause)}`,
    output && h("pre", { className: "installer" }, `${tool} said:\n${output.replace(/ (?=ERROR:)/g, "\n")}`),
  ];
}

export class RunView {
  /** The run's state, then its result's status. */
  state = "queued";
  finished = false;
  /** @type {Run | undefined} */
  run;
  /** @type {Result | undefined} */
  result;
  #changed;
  #connected = false;
  // Each part stays in place for the whole run, so that nothing selected or opened is lost.
  #title = h("p", { className: "run-title" });
  #about = h("p", { className: "run-about muted" });
  #head = h("div", {}, this.#title, this.#about);
  #notes = h("div", { className: "stack" });
  #streams = { stdout: new StreamView("stdout"), stderr: new StreamView("stderr") };
  #products = h("div", { className: "stack" });
  element = h("div", { className: "stack run" },
    this.#head, this.#notes, this.#streams.stdout.element, this.#streams.stderr.element, this.#products);

  /**
   * @param {string} title
   * @param {() => void} changed Is called when the state changes.
   */
  constructor(title, changed) {
    fill(this.#title, reveal(title));
    this.#changed = changed;
  }

  /** @type {import("./streams.js").Listener} */
  hear = (name, data) => {
    if (name === "stdout" || name === "stderr") {
      this.#streams[name].add(data.text);
    } else if (name === "open") {
      this.#connected = true;
      // The server sends the output from its start.
      for (const stream of Object.values(this.#streams)) stream.set("");
    } else if (name === "run") {
      this.#update(data);
    } else if (name === "result") {
      this.#showResult(data);
    } else if (name === "error") {
      this.fail(data.detail);
    } else if (name === "lost") {
      this.#enter("interrupted", note("warn", "The connection to the server was interrupted. The output so far is kept here."));
    } else if (name === "refused" && this.#connected && data instanceof Problem && data.status === 404) {
      this.fail("The run was interrupted, because the server stopped before it ended. Its output so far is kept here.", "interrupted");
    } else if (name === "refused") {
      this.fail(data);
    }
  };

  /**
   * Ends a run that has no result. What it printed stays.
   * @param {unknown} error
   * @param {"failed" | "cancelled" | "interrupted"} state
   */
  fail(error, state = "failed") {
    this.finished = true;
    this.#enter(state, note(/** @type {const} */ ({ failed: "bad", cancelled: "info", interrupted: "warn" })[state], ...showError(error)));
  }

  /** @param {Run} run */
  #update(run) {
    if (!this.run) this.#head.append(showSource(run));
    this.run = run;
    fill(this.#title, reveal(titleOf(run)));
    fill(this.#about, reveal(describe(run)));
    this.#enter(stateOf(run),
      run.state === "pending_approval" && note("warn", "This run waits for a person to approve it. ", approvalLink(run.approval_id)),
      run.installing && note("info", "Installing ", h("strong", {}, reveal(run.installing)), ". This can take a few minutes the first time, and later runs don't wait for it."));
  }

  /** @param {Result} result */
  #showResult(result) {
    const { status, stdout, stderr, outputs, files, message, cases, changes_id: changes } = result;
    const failed = status !== "ok" && status !== "cancelled", limit = this.run?.memory_bytes;
    this.result = result;
    this.finished = true;
    this.#streams.stdout.set(stdout);
    this.#streams.stderr.set(stderr);
    // This puts stderr first.
    this.element.classList.toggle("failed", failed);
    fill(this.#products,
      cases && showCases(cases),
      changes && showChangeSet(changes),
      outputs.length > 0 && section("Outputs", ...outputs.map(showOutput)),
      files.length > 0 && section("Files", h("div", { className: "row" }, ...files.map(showFile))),
      status === "ok" && !(stdout || stderr || outputs.length || files.length || cases || changes) && empty("The program printed nothing."));
    this.#enter(status,
      facts({
        Time: duration(result.duration_ms),
        "Exit code": String(result.exit_code),
        CPU: duration(result.cpu_ms),
        Memory: result.peak_memory_bytes > 0 ? size(result.peak_memory_bytes) + (limit ? ` of ${size(limit)}` : "") : !!limit && `at most ${size(limit)}`,
      }, "figures"),
      // The cases have their count as a heading.
      message && !(cases && /^\d+ of \d+ cases passed\.$/.test(message)) && note(failed ? "bad" : "info", message),
      result.truncated && note("warn", "The output passed its limit: its start and end are shown."));
    // A compiler's first error matters most, and a program's last words.
    this.#streams.stderr.scrollTo(status === "compile_error" ? "start" : "end");
    this.element.parentElement?.scrollTo(0, 0);
  }

  /**
   * @param {string} state
   * @param {...Child} notes
   */
  #enter(state, ...notes) {
    this.state = state;
    fill(this.#notes, ...notes);
    this.#changed();
  }
}
