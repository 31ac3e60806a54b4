// Finding in a run's stderr the lines of the source at which it failed.
/** @import {Mark} from "./libraries.js" */
/** @import {Result} from "./types.js" */
import { withoutControls } from "./terminal.js";

// The source's names, alone or in a folder of the box, then the ways in which runtimes and compilers add a line number.
const source = String.raw`main\.\w+|_call\.sh|cell-\d+\.\w+|<cell \d+>|\w+\.java`;
const place = new RegExp(String.raw`(?<=^|[\s"(]|\./|/sandbox/\w+/)(${source})(?:", line |: line |:)(\d+)(.*)`, "g");

/**
 * @param {Pick<Result, "status" | "language" | "stderr">} result
 * @returns {Mark[]}
 */
export function failingLines({ status, language, stderr }) {
  if (status !== "error" && status !== "compile_error") return [];
  const text = withoutControls(stderr)
    // Rust gives the place on the line after the message, and Java's own frames name their module.
    .replace(/^((?:error|warning).*)\n *--> (\S+)/gm, "$2: $1").replace(/^\tat (?:java|jdk)\..*/gm, "");
  const places = [...text.matchAll(place)].filter((at) => !/^[\d:]* (?:\w*warning|note):/i.test(at[3]));
  /** @type {(at: RegExpMatchArray, message: string) => Mark} */
  const mark = (at, message) => ({ line: Number(at[2]), severity: "error", message });
  if (status === "compile_error") return places.map((at) => mark(at, at[3].replace(/^[\d:]*\s*/, "") || "This does not compile."));
  // A traceback may go through a session's earlier cells, and this run's has the highest number.
  const own = places.map((at) => at[1]).sort((a, b) => b.localeCompare(a, "en", { numeric: true }))[0];
  const frames = places.filter((at) => at[1] === own);
  // Python and Bash name the failing line last, and the others first.
  const at = language === "python" || language === "bash" ? frames.at(-1) : frames[0];
  const reason = text.match(/^(?:[\w.]*(?:Error|Exception)\b|panic:).*/gm)?.at(-1);
  return at ? [mark(at, reason ?? "The program failed here.")] : [];
}
