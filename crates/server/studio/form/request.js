// Turns the draft and the canvas into a request. A setting is sent if, and only if, it is shown.

import { drawing } from "../canvas/drawing.js";
import { contents, exportLayer, exportPicture } from "../canvas/layers.js";
import { encode, Refusal } from "../core/api.js";
import { installed, models, settings } from "../core/catalogue.js";
import { chosenModel, draft, PICTURES, references, serverDefault } from "./draft.js";
import { shapeSize, sizeFor, supports } from "./draft.js";

/** All that a request depends on. */
export const inputs = [draft, references, models, drawing, contents];

/** @type {[RegExp, string[]][]} Settings that mean nothing without one of some others. */
const NEEDS = [
  [/^strength$/, ["init-image"]],
  [/^mask-(only|padding)$/, ["mask", "outpaint"]],
  [/^mask-/, ["mask"]],
  [/^control(net|-(?!image))/, ["control-image", "controlnet"]],
  [/^reference-(?!image)/, ["reference-image"]],
  [/^hires-/, ["hires"]],
  [/^tile-/, ["tile"]],
  [/^variation-seed$/, ["variation-strength"]],
];

export function canvasHasContent() {
  return Boolean(drawing.value.photo) || contents.value.sketch;
}

export function usesCanvas() {
  return draft.value.useCanvas && canvasHasContent();
}

/** The ways in which the chosen model can use the canvas. */
export function canvasUses() {
  /** @type {CanvasUse[]} */
  const uses = ["start"];
  if (supports("controlnet") && installed("controlnet").length) uses.push("lines");
  if (supports("reference-image")) uses.push("reference");
  return uses;
}

/** An editing model takes no ControlNet, and follows a drawing as its reference. */
export function canvasUse() {
  const [wanted, uses] = [draft.value.canvasUse, canvasUses()];
  return uses.includes(wanted) ? wanted : uses[uses.length - 1];
}

/**
 * The settings that the canvas fills, each with a function that gives its value.
 * @returns {Record<string, () => unknown>}
 */
function fromCanvas() {
  if (!usesCanvas()) return {};
  const { sketch, mask } = contents.value;
  const { margins } = drawing.value;
  const isExtended = margins.some(Boolean);
  const use = canvasUse();
  const whole = async () => encode(await exportPicture());
  const lines = async () => encode(await exportLayer("sketch"));
  return {
    ...((use === "start" || mask || isExtended) && { "init-image": whole }),
    ...(mask && { mask: async () => encode(await exportLayer("mask")) }),
    ...(isExtended && { outpaint: () => margins }),
    ...(use === "lines" && { "control-image": async () => [await (sketch ? lines : whole)()] }),
    ...(use === "reference" && { "reference-image": async () => [await whole()] }),
    ...(sketch && draft.value.keepStrokes && { ink: lines }),
  };
}

export function referenceCount() {
  return references.value.length + Number("reference-image" in fromCanvas());
}

/**
 * Whether the request will have this setting.
 * @param {string} name
 */
export function has(name) {
  if (name in fromCanvas()) return true;
  if (name === "reference-image") return supports(name) && references.value.length > 0;
  // The canvas takes the place of the pictures that came with reused settings.
  if (usesCanvas() && [...PICTURES, "controlnet"].includes(name)) return false;
  // A ControlNet may follow the init image, but it needs some picture.
  if (name === "controlnet" && !has("init-image")) return false;
  return supports(name) && name in draft.value.settings;
}

/** @param {string} name */
export function applies(name) {
  const needs = NEEDS.find(([pattern]) => pattern.test(name))?.[1];
  const isSupported = supports(name.startsWith("control") ? "controlnet" : name) && supports(name);
  return isSupported && (needs?.some(has) ?? true);
}

/**
 * The values that the page chooses where the user has not.
 * @returns {Settings}
 */
function implied() {
  const { width, height, photo } = drawing.value;
  const isSized = "width" in draft.value.settings || "height" in draft.value.settings;
  const isPaper = usesCanvas() && !photo && !has("outpaint");
  const hasShape = draft.value.shape && !followsPicture();
  return {
    model: chosenModel()?.name,
    ...(!isSized && isPaper && sizeFor(width / height)),
    ...(hasShape && shapeSize()),
    ...("control-image" in fromCanvas() && {
      controlnet: [suitableControlNet()],
      "control-preprocess": [contents.value.sketch ? "invert" : "canny"],
    }),
  };
}

function suitableControlNet() {
  const score = (/** @type {Model} */ { family, name }) =>
    2 * Number(family === chosenModel()?.family) + Number(/scribble|sketch|line|canny/i.test(name));
  return installed("controlnet").toSorted((a, b) => score(b) - score(a))[0].name;
}

/** Whether a picture decides the result's shape. */
export function followsPicture() {
  return usesCanvas() || has("init-image") || has("control-image");
}

/**
 * What a setting comes to while its field is empty, if that is known.
 * @param {string} name
 */
export function defaultOf(name) {
  const isSide = name === "width" || name === "height";
  if (isSide && (followsPicture() || has("reference-image"))) return implied()[name];
  // The help ends with the default, which is of use here if it is one plain number.
  const stated = settings.get(name)?.help.match(/\[default: ([\d.]+)\]/)?.[1];
  const usual = name === "strength" ? (has("outpaint") ? 1 : 0.75) : stated;
  return implied()[name] ?? serverDefault(name) ?? usual;
}

/**
 * @param {Setting} setting
 * @param {string} typed
 */
function toNumber({ name, kind }, typed) {
  const text = typed.trim().replace(",", ".");
  if (kind === "integer" && /^\d+$/.test(text)) {
    const { rawJSON } = /** @type {{ rawJSON?: (text: string) => unknown }} */ (JSON);
    if (Number.isSafeInteger(Number(text))) return Number(text);
    if (rawJSON) return rawJSON(String(BigInt(text)));
    throw new Refusal({ setting: name, message: "This browser cannot send so large a number." });
  }
  if (kind === "number" && text && Number.isFinite(Number(text))) return Number(text);
  const wanted = kind === "integer" ? "a whole number, 0 or more" : "a number";
  throw new Refusal({ setting: name, message: `“${typed}” is not ${wanted}.` });
}

/**
 * Reads the numbers that are still text.
 * @param {Settings} given
 * @returns {Settings}
 */
export function withNumbers(given) {
  const read = (/** @type {[string, any]} */ [name, value]) => {
    const setting = settings.get(name);
    const isNumber = setting?.kind === "integer" || setting?.kind === "number";
    if (!isNumber || typeof value !== "string") return [name, value];
    // Other tools spell a random seed like this.
    if (!value.trim() || (name.endsWith("seed") && value.trim() === "-1")) return [name, undefined];
    if (!setting.repeatable) return [name, toNumber(setting, value)];
    return [name, value.split(",").map((part) => toNumber(setting, part))];
  };
  return Object.fromEntries(Object.entries(given).map(read));
}

export async function buildRequest() {
  const shown = Object.entries(draft.value.settings).filter(([name]) =>
    PICTURES.includes(name) ? !usesCanvas() && applies(name) : applies(name),
  );
  const request = withNumbers({ ...implied(), ...Object.fromEntries(shown) });
  for (const [name, value] of Object.entries(fromCanvas())) request[name] = await value();
  if (has("reference-image")) {
    const others = await Promise.all(references.value.map(encode));
    request["reference-image"] = [...(request["reference-image"] ?? []), ...others];
  }
  return request;
}
