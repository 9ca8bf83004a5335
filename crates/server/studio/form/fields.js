// A labelled control for any setting, from the server's description of it.

import { installed, settings } from "../core/catalogue.js";
import { element } from "../core/dom.js";
import { watch } from "../core/signal.js";
import { sentence } from "../core/toast.js";
import { chosenModel, draft, set } from "./draft.js";
import { labelOf } from "./errors.js";
import { applies, defaultOf, inputs, referenceCount } from "./request.js";

/**
 * @typedef {object} Look
 * @property {number[]} [slider] Its least value, its greatest and its step. Others can be typed.
 * @property {string} [placeholder] For when the setting has no default.
 * @property {boolean} [isLong] Whether it is a text of several lines.
 * @property {boolean} [hasHelp] Whether the server's help is written under it.
 */

/**
 * The help was written for the command. Here the field shows the default, and flags have labels.
 * @param {Setting} setting
 */
function helpOf({ help }) {
  const text = help.replace(/\s*\[default.*\]|; repeatable.*/gs, "");
  return sentence(text.replace(/--([a-z-]+)/g, (_, name) => `“${labelOf(name)}”`));
}

/**
 * @param {string} name
 * @param {Look} [look]
 */
export function field(name, look = {}) {
  const setting = /** @type {Setting} */ (settings.get(name));
  const id = `setting-${name}`;
  const label = element("label", { htmlFor: id, title: helpOf(setting) }, labelOf(name));
  const box = element("div", { className: `field ${setting.kind}` }, label);
  box.dataset.setting = name;
  if (setting.kind === "switch") box.prepend(checkbox(id, name));
  else if (setting.kind === "choice" || setting.kind === "weights") box.append(menus(id, setting));
  else box.append(textBox(id, setting, look));
  if (look.slider) box.append(slider(name, look.slider));
  if (look.hasHelp) box.append(element("p", { className: "hint" }, helpOf(setting)));
  box.classList.toggle("sliding", Boolean(look.slider));
  const hasNoChoice = () =>
    setting.weights && !installed(setting.weights).length && !(name in draft.value.settings);
  watch(inputs, () => (box.hidden = !applies(name) || Boolean(hasNoChoice())));
  return box;
}

/**
 * @param {string} id
 * @param {string} name
 */
function checkbox(id, name) {
  const box = element("input", { id, type: "checkbox" });
  box.onchange = () => set({ [name]: box.checked || null });
  watch(inputs, () => (box.checked = draft.value.settings[name] ?? defaultOf(name) ?? false));
  return box;
}

/**
 * @param {string} id
 * @param {Setting} setting
 * @param {Look} look
 */
function textBox(id, { name, kind, help }, { isLong, placeholder }) {
  const inputMode = { integer: "numeric", number: "decimal" }[String(kind)] ?? "text";
  const box = isLong
    ? element("textarea", { id })
    : element("input", { id, type: "text", inputMode, autocomplete: "off" });
  box.oninput = () => set({ [name]: box.value });
  watch(inputs, () => {
    const value = String(draft.value.settings[name] ?? "");
    // Setting the same text again would move the caret.
    if (box.value !== value) box.value = value;
    box.placeholder = String(
      defaultOf(name) ?? placeholder ?? (help.includes("[default") ? "Auto" : "Off"),
    );
  });
  return box;
}

/**
 * @param {string} name
 * @param {number[]} range
 */
function slider(name, range) {
  const [min, max, step] = range.map(String);
  const ariaLabel = `${labelOf(name)} slider`;
  const control = element("input", { type: "range", min, max, step, ariaLabel });
  control.oninput = () => set({ [name]: control.value });
  watch(inputs, () => (control.value = String(draft.value.settings[name] ?? defaultOf(name))));
  return control;
}

/**
 * The files of one kind, by family.
 * @param {string} kind
 */
export function weightOptions(kind) {
  const families = Map.groupBy(installed(kind), (it) => it.family ?? "Other");
  return [...families].map(([label, files]) =>
    element("optgroup", { label }, ...files.map(({ name }) => new Option(name, name))),
  );
}

/**
 * Chooses a value, even one that the menu lacks, since the request will have it.
 * @param {HTMLSelectElement} menu
 * @param {string} value
 */
export function choose(menu, value) {
  if (![...menu.options].some((it) => it.value === value)) menu.append(new Option(value, value));
  menu.value = value;
}

/**
 * One menu, or for a list one for each of its values.
 * @param {string} id
 * @param {Setting} setting
 */
function menus(id, { name, help, repeatable, choices = [], weights }) {
  const box = element("div", { className: "menus" });
  // These have one value for each reference, and ControlNets come with their pictures.
  const isPaired = name === "reference-preprocess";
  const canGrow = repeatable && !isPaired && !name.startsWith("control");
  const all = () => [...box.querySelectorAll("select")];
  box.onchange = () => {
    const chosen = all().map((menu) => menu.value);
    const values =
      isPaired && chosen.some(Boolean)
        ? chosen.map((it) => it || choices[0])
        : chosen.filter(Boolean);
    set({ [name]: repeatable ? values : values[0] });
  };

  let shown = "";
  watch(inputs, () => {
    const values = [draft.value.settings[name] ?? []].flat();
    if (canGrow || !values.length) values.push("");
    while (isPaired && values.length < referenceCount()) values.push("");
    const words = (name === "sampler" && chosenModel()?.samplers) || choices;
    const usual = String(defaultOf(name) ?? "");
    const state = JSON.stringify([values, words, usual, weights && installed(weights)]);
    if (state === shown) return;
    shown = state;
    while (all().length > values.length) box.lastElementChild?.remove();
    values.forEach((value, index) => {
      const naming = index ? { ariaLabel: `${labelOf(name)} ${index + 1}` } : { id };
      const menu = all()[index] ?? box.appendChild(element("select", naming));
      menu.replaceChildren(
        new Option(
          usual ? `Default (${usual})` : help.includes("[default") ? "Default" : "None",
          "",
        ),
        ...words.map((word) => new Option(word, word)),
        ...(weights ? weightOptions(weights) : []),
      );
      choose(menu, value);
    });
  });
  return box;
}
