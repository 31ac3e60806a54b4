// What is in the editor, and how it differs from its artifact. Edits are dropped or overwritten only when the person says so.
/** @import {Artifact, Fields, Overview} from "./types.js" */
import { call, send } from "./api.js";
import { ask } from "./dialog.js";
import { choose, fill, h, part } from "./dom.js";
import { editor } from "./editor.js";
import { dismiss, Problem } from "./problems.js";
import { reveal } from "./reveal.js";
import { recall, remember } from "./tabstate.js";

const panel = part("section", "draft");
const title = part("input", "title");
const type = part("select", "type");
const language = part("select", "language");
const saveButton = part("button", "save");

/** Sends "switch" when the editor opens or closes an artifact, and "edit" whenever anything may have changed. */
export const draftEvents = new EventTarget();

/** @type {Artifact | undefined} */
let artifact;
/** @type {Fields} The controls as they were when last loaded or saved. They change line ends, so the artifact itself won't do. */
let baseline;
/** @type {Overview["languages"]} */
let languages = [];
/** @type {Promise<unknown> | undefined} */
let saving;
/** Makes every try at the draft's first save create the same artifact. */
let creationKey = "";
let openings = 0;

/** @returns {Fields} */
const read = () => ({ title: title.value, artifact_type: type.value, language: language.value, content: editor.text });

/**
 * @param {Fields} a
 * @param {Fields} b
 */
const same = (a, b) => a.title === b.title && a.artifact_type === b.artifact_type && a.language === b.language && a.content === b.content;

const isEdited = () => !same(read(), baseline);

/** Gives the editor's content, with its artifact if it has one. */
export const draft = () => ({ ...read(), title: title.value.trim() || "Untitled", named: title.value.trim() !== "", artifact, edited: isEdited() });

function render() {
  const edited = isEdited();
  panel.classList.toggle("not-code", type.value !== "code");
  part("button", "run").hidden = type.value !== "code";
  part("button", "delete").hidden = !artifact;
  part("span", "saved").textContent = edited ? "Edited" : artifact ? "Saved" : "";
  saveButton.disabled = !!saving || (artifact !== undefined && !edited);
  editor.setLanguage(languages.find(({ aliases }) => aliases?.includes(language.value))?.name ?? language.value);
  remember("draft", { artifact: artifact && { ...artifact, content: "" }, baseline, creationKey, edits: edited ? read() : undefined });
  draftEvents.dispatchEvent(new Event("edit"));
}

/**
 * @param {Artifact | undefined} source
 * @param {Fields} fields
 */
function standFor(source, fields) {
  artifact = source;
  baseline = fields;
  creationKey = crypto.getRandomValues(new Uint32Array(4)).join("-");
  render();
  draftEvents.dispatchEvent(new Event("switch"));
}

/** @param {Fields} [fields] Without them, the editor is emptied. */
function write(fields) {
  title.value = fields?.title ?? "";
  choose(type, fields?.artifact_type ?? "code");
  choose(language, fields?.language ?? (language.value || (languages[0]?.name ?? "")));
  editor.text = fields?.content ?? "";
}

/** @param {Artifact} [source] */
function load(source) {
  write(source);
  standFor(source, read());
}

function restore() {
  const kept = recall("draft");
  if (!kept) return load();
  ({ artifact, baseline, creationKey } = kept);
  write(kept.edits ?? baseline);
  render();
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
 * @returns {Promise<Artifact>} If an earlier try got through and only its answer was lost, this is what that one saved.
 */
const create = async (fields) => (await send("POST", "artifacts", { body: fields, extraHeaders: { "Idempotency-Key": creationKey } })).json();

/**
 * @param {Fields} fields
 * @returns {Promise<Artifact | undefined>} Nothing if the person chose not to save.
 */
async function store(fields) {
  const known = artifact && (await fetchArtifact(artifact.id));
  let stored = known ?? (await create(fields));
  if (!same(stored, fields) && stored.revision !== (known ? artifact?.revision : 1)) {
    const answer = await ask("This artifact was changed elsewhere", ["Someone saved it after you opened it. Overwriting drops their changes."],
      [{ label: "Overwrite", tone: "danger" }, { label: "Save as a copy", tone: "primary" }]);
    if (!answer) return undefined;
    if (answer !== "Overwrite") {
      if (!known) creationKey += "+";
      stored = await create(fields);
    }
  }
  return same(stored, fields) ? stored : call("PUT", `artifacts/${stored.id}`, fields);
}

/** Reports whether the draft was saved. */
export async function save() {
  if (saveButton.disabled) return false;
  dismiss();
  title.value = draft().title;
  const fields = read();
  const work = store(fields).then((stored) => {
    if (stored) standFor(stored, fields);
    return stored !== undefined;
  }).finally(() => {
    saving = undefined;
    render();
  });
  saving = work.catch(() => {});
  render();
  return work;
}

/** @param {string} [id] Without one, it starts a new draft. The latest call wins, whichever answer comes last. */
export async function openDraft(id) {
  const turn = ++openings;
  await saving;
  if (id && id === artifact?.id && isEdited()) return;
  // Fetching comes first, so that nothing can be typed between the question and the switch.
  const source = id && (await call("GET", `artifacts/${id}`));
  await saving;
  if (turn !== openings) return;
  if (isEdited()) {
    const answer = await ask(reveal(`Save “${draft().title}” first?`), ["It has edits that are not saved."],
      [{ label: "Discard", tone: "danger" }, { label: "Save", tone: "primary" }]);
    if (!answer || (answer === "Save" && (!(await save()) || isEdited() || turn !== openings))) return;
  }
  dismiss();
  load(source);
  if (!id) title.focus();
}

async function remove() {
  const doomed = artifact;
  if (!doomed || !(await ask(reveal(`Delete “${doomed.title}”?`), ["This can't be undone."], [{ label: "Delete", tone: "danger" }]))) return;
  dismiss();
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
  restore();
}
