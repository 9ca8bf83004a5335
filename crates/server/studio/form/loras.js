// The list of LoRAs, each with its scale.

import { installed, models } from "../core/catalogue.js";
import { byId, element, iconButton, keepChildren } from "../core/dom.js";
import { watch } from "../core/signal.js";
import { draft, set, supports } from "./draft.js";
import { weightOptions } from "./fields.js";

/** @typedef {{ file: string, scale?: number, "text-scale"?: number }} Lora */

/** @returns {Lora[]} */
const chosen = () => draft.value.settings.lora ?? [];

/** @param {Lora & { index: number }} lora */
function row({ file, index, "text-scale": textScale }) {
  const range = { type: "range", min: "-1", max: "2", step: "0.05" };
  const slider = element("input", { ...range, ariaLabel: `Scale of ${file}` });
  slider.oninput = () =>
    set({ lora: chosen().with(index, { ...chosen()[index], scale: slider.valueAsNumber }) });
  const remove = () => set({ lora: chosen().toSpliced(index, 1) });
  const title = textScale === undefined ? file : `${file} (text ${textScale})`;
  const name = element("span", { title }, title);
  return element(
    "li",
    {},
    name,
    slider,
    element("output"),
    iconButton("close", `Remove ${file}`, remove),
  );
}

export function startLoras() {
  const menu = byId("add-lora", HTMLSelectElement);
  watch([models], () =>
    menu.replaceChildren(new Option("Add a LoRA…", ""), ...weightOptions("lora")),
  );
  menu.onchange = () => {
    set({ lora: [...chosen().filter((it) => it.file !== menu.value), { file: menu.value }] });
    menu.value = "";
  };
  watch([draft, models], () => {
    byId("loras").hidden = !supports("lora") || !(installed("lora").length || chosen().length);
    const rows = new Map(
      chosen().map((it, index) => [`${index} ${it.file} ${it["text-scale"]}`, { ...it, index }]),
    );
    keepChildren(byId("lora-list"), rows, row, (item, { scale = 1 }) => {
      for (const part of item.querySelectorAll("input, output")) {
        Object.assign(part, { value: String(scale) });
      }
    });
  });
}
