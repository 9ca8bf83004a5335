// Makes and finds elements. Strings always become text nodes, so no prompt can be markup.

import { icon } from "./icons.js";

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {(Node | string)[]} children
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (made);
}

/**
 * @template {HTMLElement} [Type=HTMLElement]
 * @param {string} id
 * @param {new () => Type} [type]
 */
export function byId(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof (type ?? HTMLElement))) throw new Error(`the page lacks #${id}`);
  return /** @type {Type} */ (found);
}

/**
 * @param {string} name
 * @param {string} label
 * @param {() => unknown} onclick
 */
export function iconButton(name, label, onclick) {
  const properties = { className: "quiet", title: label, ariaLabel: label, onclick };
  return element("button", { type: "button", ...properties }, icon(name));
}

/**
 * The radio buttons of one name.
 * @param {string} name
 */
export function radios(name) {
  return /** @type {HTMLInputElement[]} */ ([...document.getElementsByName(name)]);
}

/**
 * Keeps one child for each key. Children that stay are not moved, so they keep the focus.
 * @template T
 * @param {HTMLElement} parent
 * @param {Map<string, T>} items
 * @param {(item: T) => HTMLElement} make
 * @param {(child: HTMLElement, item: T) => void} update
 */
export function keepChildren(parent, items, make, update) {
  const kept = new Map();
  for (const child of /** @type {HTMLElement[]} */ ([...parent.children])) {
    if (items.has(child.dataset.key ?? "")) kept.set(child.dataset.key, child);
    else child.remove();
  }
  [...items].forEach(([key, item], index) => {
    const child = kept.get(key) ?? make(item);
    child.dataset.key = key;
    if (parent.children[index] !== child)
      parent.insertBefore(child, parent.children[index] ?? null);
    update(child, item);
  });
}

/**
 * Whether keys that are pressed in this element are its own.
 * @param {EventTarget | null} target
 */
export function takesText(target) {
  const selector = "textarea, select, input[type=text], input[type=search]";
  return target instanceof Element && target.matches(selector);
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}
