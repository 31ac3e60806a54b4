// What a run made besides its text: pictures, tables and files.
/** @import {Output, ReturnedFile} from "./types.js" */
import { h } from "./dom.js";
import { size } from "./format.js";
import { inertMarkup } from "./markup.js";
import { reveal } from "./reveal.js";

/**
 * @param {Output} output
 * @param {number} index
 * @param {Output[]} outputs
 */
export function showOutput({ mime_type: type, data }, index, outputs) {
  // The console runs no script of a run's, so an interactive chart is offered as a file.
  if (type === "text/html" && /<(script|iframe|video|audio)/.test(data)) {
    return h("div", {}, inertMarkup(data), showFile({ path: `output-${index + 1}.html`, content: data, encoding: "utf-8" }));
  }
  if (type === "text/html") return inertMarkup(data);
  if (type.startsWith("image/")) {
    // As a picture, SVG runs no script and loads nothing.
    const src = type === "image/svg+xml" ? `data:${type},${encodeURIComponent(data)}` : `data:${type};base64,${data}`;
    return h("img", { className: "plot", src, alt: `Picture made by the run, output ${index + 1}` });
  }
  const text = h("pre", { className: "stream" }, data);
  // A value's plain form follows its HTML.
  const repeats = type === "text/plain" && outputs[index - 1]?.mime_type === "text/html";
  return repeats ? h("details", {}, h("summary", {}, "As text"), text) : text;
}

/** @param {ReturnedFile} file */
function bytesOf({ content, encoding }) {
  if (encoding !== "base64") return new TextEncoder().encode(content);
  const binary = atob(content);
  return new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
}

/** @param {ReturnedFile} file */
export function showFile(file) {
  // With this type a browser saves the file and never shows it as a page of ours.
  const blob = new Blob([bytesOf(file)], { type: "application/octet-stream" });
  const download = () => {
    const href = URL.createObjectURL(blob);
    h("a", { href, download: file.path.split("/").at(-1) }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  return h("button", { className: "file", title: "Download", onclick: download },
    h("span", {}, reveal(file.path)), h("span", { className: "muted" }, size(blob.size)));
}
