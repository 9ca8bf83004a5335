// What the user has set so far.

import { installed, models, server } from "../core/catalogue.js";
import { Signal } from "../core/signal.js";
import { remembered } from "../core/storage.js";

/** The settings that suit any model. Each model has its own values of the others. */
const SHARED = ["prompt", "negative-prompt", "seed", "count", "wildcards"];

/** With the settings that only make sense beside them, these come from reused settings. */
export const PICTURES = ["init-image", "mask", "outpaint", "control-image", "ink"];

export const draft = remembered(
  "draft",
  /** @type {Draft} */ ({
    settings: {},
    shape: "",
    useCanvas: true,
    canvasUse: "lines",
    keepStrokes: false,
    byModel: {},
  }),
);

export const references = new Signal(/** @type {Source[]} */ ([]));

/** @param {Partial<Draft>} changes */
export function edit(changes) {
  draft.value = { ...draft.value, ...changes };
}

/**
 * An empty value leaves its setting to the model.
 * @param {Settings} changes
 */
export function set(changes) {
  const isSet = (/** @type {unknown} */ value) => value != null && String(value) !== "";
  const all = Object.entries({ ...draft.value.settings, ...changes });
  edit({ settings: Object.fromEntries(all.filter(([, value]) => isSet(value))) });
}

/** @param {string[]} names */
export function unset(names) {
  set(Object.fromEntries(names.map((name) => [name, null])));
}

/** The model that the draft names, or else the server's. */
export function chosenModel() {
  const find = (/** @type {unknown} */ name) => installed("model").find((it) => it.name === name);
  return find(draft.value.settings.model ?? models.value.default);
}

/** @param {string} model */
export function chooseModel(model) {
  const { settings, byModel } = draft.value;
  const part = (/** @type {boolean} */ shared) =>
    Object.fromEntries(
      Object.entries(settings).filter(([it]) => [...SHARED, ...PICTURES].includes(it) === shared),
    );
  const kept = { ...byModel, [chosenModel()?.name ?? ""]: part(false) };
  edit({ settings: { ...kept[model], ...part(true), model }, byModel: kept });
}

/** @param {string} name */
export function supports(name) {
  return !chosenModel()?.unsupported?.includes(name);
}

/**
 * What the server takes when a request leaves the setting out.
 * @param {string} name
 */
export function serverDefault(name) {
  const model = chosenModel();
  // The parts that the server was started with are those of its own model.
  const isOwn = model?.name === models.value.default;
  return model?.defaults?.[name] ?? (isOwn ? server.defaults[name] : undefined);
}

/**
 * A size of this shape with the model's own area.
 * @param {number} ratio The width over the height.
 */
export function sizeFor(ratio) {
  const multiple = chosenModel()?.multiple ?? 8;
  const area = (serverDefault("width") ?? 512) * (serverDefault("height") ?? 512);
  const round = (/** @type {number} */ side) => Math.max(Math.round(side / multiple), 1) * multiple;
  return { width: round(Math.sqrt(area * ratio)), height: round(Math.sqrt(area / ratio)) };
}

/** The size that the chosen shape stands for. */
export function shapeSize() {
  const [across, down] = draft.value.shape.split(":").map(Number);
  const own = (serverDefault("width") ?? 1) / (serverDefault("height") ?? 1);
  return sizeFor(down ? across / down : own);
}
