// Pictures that are dropped on the page, or pasted.

import { openOnCanvas } from "./canvas/canvas.js";
import { call, encode } from "./core/api.js";
import { byId, takesText } from "./core/dom.js";
import { toast } from "./core/toast.js";
import { view } from "./core/views.js";
import { addReferences } from "./form/attachments.js";
import { chosenModel } from "./form/draft.js";
import { reuse } from "./form/reuse.js";

/** @type {Record<string, string>} */
const HINTS = {
  references: "Drop to add a reference",
  desk: "Drop to open it on the canvas",
  page: "Drop to take its settings. A picture with none opens on the canvas.",
};

/** @param {EventTarget | null} target */
function zoneOf(target) {
  return (target instanceof Element && target.closest("#references, #desk")?.id) || "page";
}

/**
 * What another program's guidance means depends on the model that will run it.
 * @param {{ picture: string } | { text: string }} source
 * @returns {Promise<Recipe>}
 */
function recipeOf(source) {
  const model = chosenModel()?.name;
  return call("POST", model ? `recipes?${new URLSearchParams({ model })}` : "recipes", source);
}

/**
 * @param {File[]} files
 * @param {string} zone
 */
async function receive(files, zone) {
  // The draft must not depend on files that may be moved later.
  const copy = async (/** @type {File} */ it) => new File([await it.arrayBuffer()], it.name, it);
  if (zone === "references") return addReferences(await Promise.all(files.map(copy)));
  if (files.length > 1) toast(`Only the first of the ${files.length} files is used.`);
  const file = await copy(files[0]);
  if (zone === "page") {
    const recipe = await recipeOf({ picture: await encode(file) });
    if (recipe.request || recipe.warnings?.length) return reuse(recipe);
  }
  await openOnCanvas(file, { mayBeSketch: true });
}

/** @param {ClipboardEvent} event */
async function paste(event) {
  const files = [...(event.clipboardData?.files ?? [])];
  const text = event.clipboardData?.getData("text/plain") ?? "";
  if (files.length && !(text && takesText(event.target))) {
    event.preventDefault();
    await receive(files, view.value === "canvas" ? "desk" : "page");
  } else if (/^Steps: \d+, /m.test(text) && event.target !== byId("search")) {
    // Model sites offer a picture's settings as this text.
    event.preventDefault();
    reuse(await recipeOf({ text }));
  }
}

export function startDrops() {
  const hint = byId("drop-hint");
  const mark = (/** @type {string} */ zone) => {
    document.body.dataset.drop = zone;
    hint.hidden = !zone;
    hint.textContent = HINTS[zone] ?? "";
  };
  document.ondragover = (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    mark(zoneOf(event.target));
  };
  document.ondragleave = (event) => event.relatedTarget || mark("");
  document.ondrop = (event) => {
    const files = [...(event.dataTransfer?.files ?? [])];
    mark("");
    if (!files.length) return;
    event.preventDefault();
    return receive(files, zoneOf(event.target));
  };
  document.addEventListener("paste", paste);
}
