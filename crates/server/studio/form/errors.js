// Puts an error beside the field that it is about.

import { byId, element } from "../core/dom.js";
import { sentence } from "../core/toast.js";
import { showForm } from "../core/views.js";

/** @type {Record<string, string>} */
const LABELS = {
  "control-image": "Lines to follow",
  "control-preprocess": "Read the lines as",
  "control-scale": "How closely to follow",
  controlnet: "ControlNet",
  count: "Pictures",
  ensd: "Eta noise seed delta",
  hires: "Second pass, times larger",
  "hires-steps": "Second pass steps",
  "hires-strength": "Second pass strength",
  "hires-upscaler": "Second pass upscaler",
  "init-image": "Starting picture",
  ink: "Strokes on top",
  lora: "LoRAs",
  "mask-only": "Paint only that part, in more detail",
  outpaint: "Extended edges",
  strength: "How much to change",
  vae: "VAE",
};

/** @param {string} name */
export function labelOf(name) {
  return LABELS[name] ?? name[0].toUpperCase() + name.slice(1).replaceAll("-", " ");
}

/**
 * A message of the server's, with the page's names for the settings.
 * @param {string} message
 */
export function inOurWords(message) {
  return sentence(message.replace(/setting `([a-z-]+)`/g, (_, it) => `setting “${labelOf(it)}”`));
}

export function clearError() {
  document.getElementById("error")?.remove();
  for (const control of document.querySelectorAll("[aria-invalid]")) {
    control.removeAttribute("aria-invalid");
    control.removeAttribute("aria-errormessage");
  }
}

/** @param {Problem} problem */
export function showError({ message, setting }) {
  clearError();
  const fields = [...byId("form").querySelectorAll("[data-setting]")];
  const isAbout = (/** @type {Element} */ it) =>
    it
      .getAttribute("data-setting")
      ?.split(" ")
      .includes(setting ?? "");
  const field = fields.find((it) => isAbout(it) && !it.closest("[hidden]"));
  const text = (setting && !field ? `${labelOf(setting)}: ` : "") + inOurWords(message);
  const error = element("p", { id: "error", className: "error", role: "alert" }, text);
  showForm();
  if (!field) return byId("submit").prepend(error);
  field.append(error);
  for (const fold of byId("form").querySelectorAll("details")) fold.open ||= fold.contains(field);
  const control = field.querySelector("input[type=text], textarea, select");
  control?.setAttribute("aria-invalid", "true");
  control?.setAttribute("aria-errormessage", error.id);
  error.scrollIntoView({ block: "nearest" });
}
