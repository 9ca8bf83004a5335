// The prompt, the settings and the Generate button.

import { Refusal } from "../core/api.js";
import { installed, models, settings } from "../core/catalogue.js";
import { byId, element, iconButton } from "../core/dom.js";
import { watch } from "../core/signal.js";
import { toast } from "../core/toast.js";
import { view } from "../core/views.js";
import { onFailure, submit } from "../jobs/jobs.js";
import { startAttachments } from "./attachments.js";
import { chooseModel, chosenModel, draft, edit, supports, unset } from "./draft.js";
import { clearError, inOurWords, showError } from "./errors.js";
import { choose, field, weightOptions } from "./fields.js";
import { startLoras } from "./loras.js";
import { applies, buildRequest, defaultOf, followsPicture, inputs } from "./request.js";
import { showWarnings } from "./reuse.js";

const SHAPES = ["", "1:1", "3:4", "2:3", "9:16", "4:3", "3:2", "16:9"];

/** @type {Record<string, import("./fields.js").Look>} The fields that have a place in the HTML. */
const LOOKS = {
  prompt: { isLong: true, placeholder: "Describe the picture" },
  "negative-prompt": { isLong: true, placeholder: "What to keep out of it" },
  strength: { slider: [0.05, 1, 0.05] },
  "control-scale": { slider: [0, 2, 0.05] },
  steps: { slider: [1, 60, 1] },
  guidance: { slider: [0, 15, 0.5] },
  seed: { placeholder: "Random" },
};

/** Sends the draft to the queue. */
export async function generate() {
  clearError();
  if (!installed("model").length) return void (view.value = "models");
  try {
    await submit("jobs", await buildRequest());
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    showError(error);
  }
}

function startModelMenu() {
  const menu = byId("model", HTMLSelectElement);
  menu.onchange = () => chooseModel(menu.value);
  byId("get-models").onclick = () => (view.value = "models");
  watch([models], () => {
    menu.disabled = !installed("model").length;
    menu.replaceChildren(
      ...(menu.disabled ? [new Option("None yet", "")] : weightOptions("model")),
    );
    byId("generate-label").textContent = menu.disabled ? "Get a model first" : "Generate";
  });
  watch([draft, models], () => {
    choose(menu, menu.disabled ? "" : (draft.value.settings.model ?? chosenModel()?.name ?? ""));
    const problem = chosenModel()?.problem;
    Object.assign(byId("model-problem"), {
      hidden: !problem,
      textContent: inOurWords(problem ?? ""),
    });
    byId("no-prompt").hidden = supports("prompt");
  });
}

/** @param {string} shape */
function shapeButton(shape) {
  const radio = element("input", { type: "radio", name: "shape" });
  radio.onchange = () => {
    edit({ shape });
    unset(["width", "height"]);
  };
  watch([draft], () => {
    const { width, height } = draft.value.settings;
    radio.checked = draft.value.shape === shape && !width && !height;
  });
  const outline = element("span", { className: shape ? "outline" : "outline auto" });
  outline.style.setProperty("--ratio", shape.replace(":", "/") || "1");
  return element("label", {}, radio, outline, shape || "Auto");
}

function startShapes() {
  byId("shapes").append(...SHAPES.map(shapeButton));
  watch(inputs, () => {
    const sides = ["width", "height"].map((it) => draft.value.settings[it] ?? defaultOf(it));
    byId("shapes").hidden = followsPicture();
    byId("size").textContent = sides.some(Boolean)
      ? sides.map((side) => side ?? "auto").join(" × ")
      : "follows the picture";
  });
}

/** Every setting that has no place of its own goes under its heading, so none is out of reach. */
function placeOtherSettings() {
  const isLeft = (/** @type {Setting} */ { name, kind }) =>
    !["picture", "other"].includes(kind) && !document.querySelector(`[data-setting~="${name}"]`);
  const groups = Map.groupBy([...settings.values()].filter(isLeft), (it) => it.heading);
  for (const [heading, members] of groups) {
    const fields = members.map(({ name }) => field(name, { hasHelp: true }));
    const body = element("div", { className: "stack" }, ...fields);
    const group = element("details", {}, element("summary", {}, heading), body);
    watch(inputs, () => (group.hidden = fields.every((it) => it.hidden)));
    byId("other-settings").append(group);
  }
}

/** A fold says how many of its settings are set, so that none acts unseen. */
function countFoldedSettings() {
  const namesIn = (/** @type {Element} */ fold) =>
    [...fold.querySelectorAll("[data-setting]")].map((it) => it.getAttribute("data-setting") ?? "");
  for (const fold of byId("form").querySelectorAll("details")) {
    const badge = element("span", { className: "badge" });
    fold.querySelector("summary")?.append(badge);
    watch(inputs, () => {
      const count = namesIn(fold).filter((it) => it in draft.value.settings && applies(it)).length;
      badge.textContent = count ? `${count} set` : "";
    });
  }
  byId("reset").onclick = () => {
    const before = draft.value;
    unset([...namesIn(byId("more")), "steps", "guidance", "seed"]);
    toast("The model's defaults are back.", { label: "Undo", run: () => (draft.value = before) });
  };
}

export function startForm() {
  for (const place of document.querySelectorAll("[data-field]")) {
    const name = place.getAttribute("data-field") ?? "";
    place.replaceWith(field(name, LOOKS[name]));
  }
  const freeSeed = iconButton("close", "Use a random seed", () => unset(["seed"]));
  byId("setting-seed").after(freeSeed);
  watch([draft], () => (freeSeed.hidden = !("seed" in draft.value.settings)));

  startModelMenu();
  startAttachments();
  startShapes();
  startLoras();
  placeOtherSettings();
  countFoldedSettings();

  byId("dismiss-warnings").onclick = () => showWarnings([]);
  draft.watchers.add(clearError);
  onFailure((problem) => problem.setting && showError(problem));
  byId("form").onsubmit = (event) => {
    event.preventDefault();
    return generate();
  };
}
