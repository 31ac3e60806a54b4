// The list of the caller's artifacts.
/** @import {Artifact} from "./types.js" */
import { call } from "./api.js";
import { onChange } from "./changes.js";
import { fillList, part } from "./dom.js";
import { draft, draftEvents, openDraft, syncDraft } from "./draft.js";
import { when } from "./format.js";
import { reveal } from "./reveal.js";

const pageSize = 50;

const search = part("input", "search");
const more = part("button", "library-more");

/** @type {Artifact[]} */
let artifacts = [];
let pages = 1;
let refreshes = 0;

function render() {
  fillList(part("ul", "library"), artifacts.map(({ id, title, artifact_type: type, language, updated_at: updated }) => ({
    id, name: reveal(title), detail: reveal(`${(type === "code" && language) || type} · ${when(updated)}`),
  })), draft().artifact?.id, openDraft);
}

async function refresh() {
  const turn = ++refreshes;
  /** @type {{artifacts: Artifact[], total: number}[]} */
  const answers = await Promise.all(Array.from({ length: pages }, (_, page) =>
    call("GET", `artifacts?${new URLSearchParams({ q: search.value, limit: String(pageSize), offset: String(page * pageSize) })}`)));
  if (turn !== refreshes) return;
  artifacts = answers.flatMap((answer) => answer.artifacts);
  more.hidden = artifacts.length >= answers[0].total;
  Object.assign(part("p", "library-empty"), {
    hidden: artifacts.length > 0,
    textContent: search.value ? "Nothing matches." : "Save a snippet to keep it here.",
  });
  render();
}

export function startLibrary() {
  let typing = 0;
  search.oninput = () => {
    pages = 1;
    clearTimeout(typing);
    typing = setTimeout(refresh, 150);
  };
  more.onclick = () => {
    pages++;
    return refresh();
  };
  part("button", "new").onclick = () => openDraft();
  draftEvents.addEventListener("switch", render);
  const update = () => Promise.all([refresh(), syncDraft()]);
  onChange("artifacts", update);
  onChange("open", update);
}
