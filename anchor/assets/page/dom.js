// The only way that anything gets into the page. Strings become text nodes, never markup.

/** @typedef {Node | string | false | 0 | undefined} Child */
/** @typedef {Record<string, string | false | undefined>} Attributes */

/** @param {Child[]} children */
const present = (children) => children.filter((child) => child instanceof Node || typeof child === "string").filter(Boolean);

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) if (typeof value === "string") element.setAttribute(name, value);
  element.append(...present(children));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {Child[]} children
 */
export const h = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes: Attributes, ...children: Child[]) => Element} */
export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const fieldById = (id) => /** @type {HTMLInputElement | HTMLTextAreaElement} */ (byId(id));

/**
 * Replaces an element's content. A control with an id keeps the focus, so a live update does not
 * throw a keyboard user back to the top.
 * @param {string} id
 * @param {Child[]} children
 */
export function fill(id, ...children) {
  const focused = document.activeElement?.id;
  byId(id).replaceChildren(...present(children));
  if (focused && document.activeElement?.id !== focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

/** @type {Map<string, string>} */
const drawnFrom = new Map();

/** @type {(view: string, inputs: unknown, draw: () => void) => void} A view that is not redrawn keeps what the visitor has opened or typed in it. */
export function drawOnChange(view, inputs, draw) {
  const key = JSON.stringify(inputs);
  if (drawnFrom.get(view) !== key) draw();
  drawnFrom.set(view, key);
}

/** @type {(attributes: Attributes, label: string, action: () => unknown) => HTMLButtonElement} */
export function button(attributes, label, action) {
  const element = h("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", action);
  return element;
}

/**
 * The address, if it is one and uses http or https.
 * @param {string | undefined} text
 */
export function webUrl(text) {
  try {
    const url = new URL(text ?? "");
    return ["http:", "https:"].includes(url.protocol) ? url : undefined;
  } catch {
    return undefined;
  }
}

/**
 * A link to another site, or nothing if the address is not a web address.
 * @param {string | undefined} address
 * @param {string} label
 * @param {Attributes} [attributes]
 */
export function outLink(address, label, attributes) {
  const url = webUrl(address);
  return url && h("a", { ...attributes, href: url.href, target: "_blank", rel: "noopener noreferrer" }, label);
}
