// Building the page. A string given to these functions always becomes text.

/** @typedef {Node | string | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  fill(element, ...children);
  return element;
}

/**
 * Replaces an element's children, leaving out those that are empty.
 * @param {Element} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => child || []));
}

/**
 * Finds an element of index.html.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} id
 */
export function part(tag, id) {
  const element = document.querySelector(`${tag}#${id}`);
  if (!element) throw new Error(`The page has no ${tag} named ${id}.`);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/**
 * Fills a list of things to open. The keyboard's place in it is kept.
 * @param {HTMLUListElement} list
 * @param {{id: string, name: Child, detail: Child, mark?: Child}[]} items
 * @param {string | undefined} current
 * @param {(id: string) => void} open
 */
export function fillList(list, items, current, open) {
  const focused = list.querySelector("button:focus")?.getAttribute("value");
  const buttons = items.map(({ id, name, detail, mark }) =>
    h("button", { value: id, ariaCurrent: String(id === current), onclick: () => open(id) },
      h("span", { className: "name" }, name), mark, h("span", { className: "detail" }, detail)));
  fill(list, ...buttons.map((button) => h("li", {}, button)));
  buttons.find((button) => button.value === focused)?.focus({ preventScroll: true });
}

/**
 * @param {HTMLSelectElement} select
 * @param {string} value Is added if it is not among the options.
 */
export function choose(select, value) {
  if (![...select.options].some((option) => option.value === value)) select.add(new Option(value || "none", value));
  select.value = value;
}
