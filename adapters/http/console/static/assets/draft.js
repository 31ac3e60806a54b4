// What is in the editor, and how it differs from its artifact. Edits are dropped or overwritten only when the person says so.
/** @import {Artifact, Fields, Overview} from "./types.js" */
import { call } from "./api.js";
import { ask } from "./dialog.js";
import { choose, fill, h, part } from "./dom.js";
import { editor } from "./editor.js";
import { Problem } from "./problems.js";
import { reveal } from "./reveal.js";

const panel = part("section", "draft");
const title = part("input", "title");
const type = part("select", "type");
const language = part("select", "language");
const saveButton = part("button", "save");

/** Sends "switch" when the editor opens or closes an artifact. */
export const draftEvents = new EventTarget();

/** @type {Artifact | undefined} */
let artifact;
/** @type {Fields} The controls as they were when last loaded or saved. They change line ends, so the artifact itself won't do. */
let baseline;
/** @type {Overview["languages"]} */
let languages = [];
let saving = false;

/** @returns {Fields} */
const read = () => ({ title: title.value, artifact_type: type.value, language: language.value, content: editor.text });

const isEdited = () =>
  title.value !== baseline.title || type.value !== baseline.artifact_type || language.value !== baseline.language || editor.text !== baseline.content;

/** Gives the editor's content, with its artifact if it has one. */
export const draft = () => ({ ...read(), title: title.value.trim() || "Untitled", artifact, edited: isEdited() });

function render() {
  const edited = isEdited();
  panel.classList.toggle("not-code", type.value !== "code");
  part("button", "run").hidden = type.value !== "code";
  part("button", "delete").hidden = !artifact;
  part("span", "saved").textContent = edited ? "Edited" : artifact ? "Saved" : "";
  saveButton.disabled = saving || (artifact !== undefined && !edited);
  editor.setLanguage(languages.find(({ aliases }) => aliases?.includes(language.value))?.name ?? language.value);
}

/**
 * @param {Artifact | undefined} source
 * @param {Fields} fields
 */
function standFor(source, fields) {
  artifact = source;
  baseline = fields;
  render();
  draftEvents.dispatchEvent(new Event("switch"));
}

/** @param {Artifact} [source] Without one, the editor is emptied. */
function load(source) {
  title.value = source?.title ?? "";
  choose(type, source?.artifact_type ?? "code");
  choose(language, source?.language ?? (language.value || (languages[0]?.name ?? "")));
  editor.text = source?.content ?? "";
  standFor(source, read());
}

/**
 * @param {string} id
 * @returns {Promise<Artifact | undefined>} Nothing if it has been deleted.
 */
const fetchArtifact = (id) => call("GET", `artifacts/${id}`).catch((error) => {
  if (!(error instanceof Problem && error.status === 404)) throw error;
});

/**
 * @param {Fields} fields
 * @returns {Promise<Artifact | undefined>} Nothing if the person chose not to save.
 */
async function store(fields) {
  const stored = artifact && (await fetchArtifact(artifact.id));
  let replace = stored !== undefined;
  if (stored && stored.revision !== artifact?.revision) {
    const answer = await ask("This artifact was changed elsewhere", ["Someone saved it after you opened it. Overwriting drops their changes."],
      [{ label: "Overwrite", tone: "danger" }, { label: "Save as a copy", tone: "primary" }]);
    if (!answer) return undefined;
    replace = answer === "Overwrite";
  }
  return replace ? call("PUT", `artifacts/${stored?.id}`, fields) : call("POST", "artifacts", fields);
}

/** Reports whether the draft was saved. */
export async function save() {
  if (saveButton.disabled) return false;
  title.value = draft().title;
  const fields = read();
  saving = true;
  render();
  try {
    const stored = await store(fields);
    if (stored) standFor(stored, fields);
    return stored !== undefined;
  } finally {
    saving = false;
    render();
  }
}

/** @param {string} [id] Without one, it starts a new draft. */
export async function openDraft(id) {
  if (saving || (id && id === artifact?.id && isEdited())) return;
  // Fetching comes first, so that nothing can be typed between the question and the switch.
  const source = id && (await call("GET", `artifacts/${id}`));
  if (isEdited()) {
    const answer = await ask(reveal(`Save “${draft().title}” first?`), ["It has edits that are not saved."],
      [{ label: "Discard", tone: "danger" }, { label: "Save", tone: "primary" }]);
    if (!answer || (answer === "Save" && (!(await save()) || isEdited()))) return;
  }
  load(source);
  if (!id) title.focus();
}

async function remove() {
  const doomed = artifact;
  if (!doomed || !(await ask(reveal(`Delete “${doomed.title}”?`), ["This can't be undone."], [{ label: "Delete", tone: "danger" }]))) return;
  await call("DELETE", `artifacts/${doomed.id}`);
  load();
}

/** Loads other people's changes to the artifact. If they deleted it, its text stays as an unsaved draft. */
export async function syncDraft() {
  const known = artifact;
  if (!known) return;
  const stored = await fetchArtifact(known.id);
  if (artifact !== known || saving) return;
  if (!stored) standFor(undefined, { ...baseline, title: "", content: "" });
  else if (stored.revision > known.revision && !isEdited()) load(stored);
}

/** @param {Overview} overview */
export function startDraft(overview) {
  languages = overview.languages;
  const usable = languages.filter(({ problem }) => !problem);
  const first = usable.find(({ name }) => name === language.dataset["preferred"]) ?? usable[0];
  fill(type, ...["code", "text", "markdown"].map((name) => new Option(name)));
  fill(language, ...languages.map(({ name, problem }) =>
    h("option", { value: name, title: problem ?? "", selected: name === first?.name }, problem ? `${name} (unavailable)` : name)));
  panel.oninput = render;
  saveButton.onclick = save;
  part("button", "delete").onclick = remove;
  addEventListener("beforeunload", (event) => isEdited() && event.preventDefault());
  load();
}
