// What a run made besides its text: pictures, tables, pages and files.
/** @import {Output, ReturnedFile} from "./types.js" */
import { h } from "./dom.js";
import { size } from "./format.js";
import { inertMarkup } from "./markup.js";
import { reveal } from "./reveal.js";
import { printed } from "./terminal.js";
import { note } from "./widgets.js";

const minFrameHeight = 40, maxFrameHeight = 800;

// Each frame reports how tall its content is.
addEventListener("message", ({ source, data }) => {
  const frame = [...document.querySelectorAll("iframe")].find(({ contentWindow }) => contentWindow === source);
  if (frame && data > 0) frame.height = String(Math.min(Math.max(data, minFrameHeight), maxFrameHeight));
});

/**
 * Shows HTML with its scripts and styles, where it has no origin and no network. See ../frame.js.
 * @param {string} html
 * @param {number} number
 */
function showPage(html, number) {
  const frame = h("iframe", { title: `Interactive output ${number}`, height: "470" });
  frame.sandbox.add("allow-scripts");
  frame.src = "assets/frame.html";
  frame.onload = () => frame.contentWindow?.postMessage(html, "*");
  // An Altair page that lacks its scripts would otherwise be blank for no visible reason.
  const remote = /<script[^<>]{0,200}\ssrc=["']?(https?:)?\/\//i.test(html.slice(0, 10_000));
  return h("div", { className: "page" }, frame,
    remote && note("warn", "This page loads scripts from the network, which it can't do here. Download it to see all of it."),
    showFile({ path: `output-${number}.html`, content: html }));
}

/**
 * @param {Output} output
 * @param {number} index
 * @param {Output[]} outputs
 */
export function showOutput({ mime_type: type, data }, index, outputs) {
  if (type === "text/html" && /<(script|iframe|video|audio|svg|canvas)|background(-color)?:/i.test(data)) return showPage(data, index + 1);
  if (type === "text/html") return inertMarkup(data);
  if (type.startsWith("image/")) {
    // As a picture, SVG runs no script and loads nothing.
    const src = type === "image/svg+xml" ? `data:${type},${encodeURIComponent(data)}` : `data:${type};base64,${data}`;
    return h("img", { className: "plot", src, alt: `Picture made by the run, output ${index + 1}` });
  }
  const text = printed(data);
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

/**
 * @param {Blob} blob
 * @param {string} path
 */
export function download(blob, path) {
  // With this type a browser saves the file and never shows it as a page of ours.
  const href = URL.createObjectURL(blob.slice(0, blob.size, "application/octet-stream"));
  h("a", { href, download: path.split("/").at(-1) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @param {ReturnedFile} file */
export function showFile(file) {
  const blob = new Blob([bytesOf(file)]);
  return h("button", { className: "file", title: "Download", onclick: () => download(blob, file.path) },
    h("span", {}, reveal(file.path)), h("span", { className: "muted" }, size(blob.size)));
}
