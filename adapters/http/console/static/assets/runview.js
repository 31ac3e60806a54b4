// One run as the result panel shows it: its output while it runs, then its result.
/** @import {Result, Run} from "./types.js" */
import { fill, h, part } from "./dom.js";
import { duration, size } from "./format.js";
import { showFile, showOutput } from "./outputs.js";
import { explain } from "./problems.js";
import { reveal } from "./reveal.js";
import { empty, facts, note, section } from "./widgets.js";

// A program can print faster than a page can grow, so live output is drawn once a frame, and only its end.
const maxLive = 32_000;

/**
 * @param {string} name
 * @param {string} text
 */
const stream = (name, text) => text && section(name, h("pre", { className: `stream ${name}` }, text));

/** @param {Result} result */
function showResult(result) {
  const { status, stdout, stderr, outputs, files, message } = result;
  return [
    facts({
      Time: duration(result.duration_ms),
      "Exit code": String(result.exit_code),
      CPU: duration(result.cpu_ms),
      Memory: result.peak_memory_bytes > 0 && size(result.peak_memory_bytes),
    }, "figures"),
    message && note(status === "ok" || status === "cancelled" ? "info" : "bad", message),
    stream("stdout", stdout),
    stream("stderr", stderr),
    result.truncated && note("warn", "The output passed its limit: its start and end are shown."),
    outputs.length > 0 && section("Outputs", ...outputs.map(showOutput)),
    files.length > 0 && section("Files", h("div", { className: "row" }, ...files.map(showFile))),
    status === "ok" && !(stdout || stderr || outputs.length || files.length) && empty("The program printed nothing."),
  ];
}

export class RunView {
  element = h("div", { className: "stack" });
  /** The run's state, then its result's status. */
  state = "queued";
  finished = false;
  /** @type {Run | undefined} */
  run;
  #title;
  #changed;
  #live = { stdout: "", stderr: "" };
  #frame = 0;

  /**
   * @param {string} title
   * @param {() => void} changed Is called when the state changes.
   */
  constructor(title, changed) {
    this.#title = h("p", { className: "run-title" }, reveal(title));
    this.#changed = changed;
    this.#drawLive();
  }

  /** @type {import("./streams.js").Listener} */
  hear = (name, data) => {
    if (name === "result") return this.#finish(data.status, showResult(data));
    if (name === "error") return this.fail(data.detail);
    if (name === "refused") return this.fail(data);
    if (name === "open") {
      this.#live = { stdout: "", stderr: "" };
    } else if (name === "stdout" || name === "stderr") {
      this.#live[name] = (this.#live[name] + data.text).slice(-maxLive);
    } else if (name === "run") {
      this.run = data;
      if (data.state !== "finished") this.state = data.state;
      this.#changed();
    }
    if (!this.#frame) this.#frame = requestAnimationFrame(() => this.#drawLive());
  };

  /**
   * Ends a run that has no result. What it printed stays.
   * @param {unknown} error
   * @param {"failed" | "cancelled"} state
   */
  fail(error, state = "failed") {
    this.#finish(state, [note(state === "failed" ? "bad" : "info", explain(error)), ...this.#liveStreams()]);
  }

  #liveStreams() {
    return Object.entries(this.#live).map(([name, text]) => stream(name, text.length === maxLive ? `[…]${text}` : text));
  }

  #drawLive() {
    this.#frame = 0;
    if (this.finished) return;
    const panel = this.element.parentElement;
    const atEnd = panel && panel.scrollHeight - panel.scrollTop - panel.clientHeight < 40;
    const review = !part("a", "approvals-tab").hidden && h("a", { href: `#approvals/${this.run?.approval_id}` }, "Review it");
    fill(this.element, this.#title,
      this.state === "pending_approval" && note("warn", "This run waits for a person to approve it. ", review),
      ...this.#liveStreams());
    if (atEnd) panel.scrollTop = panel.scrollHeight;
  }

  /**
   * @param {string} state
   * @param {import("./dom.js").Child[]} content
   */
  #finish(state, content) {
    this.state = state;
    this.finished = true;
    fill(this.element, this.#title, ...content);
    this.element.parentElement?.scrollTo(0, 0);
    this.#changed();
  }
}
