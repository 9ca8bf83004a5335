// Fills the form from a picture's settings.

import { byId, element } from "../core/dom.js";
import { report, toast } from "../core/toast.js";
import { showForm } from "../core/views.js";
import { chooseModel, chosenModel, draft, edit, references, supports } from "./draft.js";
import { clearError, inOurWords, labelOf } from "./errors.js";

/** @param {string[]} warnings */
export function showWarnings(warnings) {
  byId("warnings").hidden = !warnings.length;
  byId("warning-list").replaceChildren(...warnings.map((it) => element("li", {}, inOurWords(it))));
}

/** @param {Recipe} recipe */
export function reuse({ request, warnings = [] }) {
  if (!request) return report(warnings[0] ?? "No settings were found.");
  const before = { draft: draft.value, references: references.value };
  const { "reference-image": pictures = [], ...settings } = request;
  const model = settings.model ?? chosenModel()?.name;
  // This keeps what was set for the model that is left.
  if (model) chooseModel(model);
  edit({ settings: { ...settings, model }, shape: "", useCanvas: false });
  references.value = pictures;

  const unused = Object.keys(request).filter((name) => !supports(name));
  const note = `This model has no use for: ${unused.map(labelOf).join(", ")}`;
  showWarnings(unused.length ? [...warnings, note] : warnings);
  clearError();
  showForm();
  byId("fields").scrollTo(0, 0);
  const run = () => {
    draft.value = before.draft;
    references.value = before.references;
    showWarnings([]);
  };
  toast("The settings are filled in.", { label: "Undo", run });
}
