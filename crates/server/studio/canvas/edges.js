// The four handles that extend a picture.

import { byId, clamp, element } from "../core/dom.js";
import { watch } from "../core/signal.js";
import { change, drawing } from "./drawing.js";
import { fit, onDrawing } from "./viewport.js";

const SIDES = ["left", "top", "right", "bottom"];
const STEP = 8;
const MOST = 4096;

/**
 * @param {number} side
 * @param {number} pixels
 */
function withMargin(side, pixels) {
  return drawing.value.margins.with(side, clamp(Math.round(pixels / STEP) * STEP, 0, MOST));
}

/**
 * @param {string} name
 * @param {number} side
 */
function handle(name, side) {
  const axis = side % 2 ? "y" : "x";
  const outwards = side < 2 ? -1 : 1;
  const grip = element("div", {
    className: `edge ${name}`,
    role: "slider",
    tabIndex: 0,
    title: "Drag outwards to extend the picture",
    ariaLabel: `Extend the ${name} edge`,
    ariaOrientation: axis === "y" ? "vertical" : "horizontal",
    ariaValueMin: "0",
    ariaValueMax: String(MOST),
  });
  watch([drawing], () => (grip.ariaValueNow = String(drawing.value.margins[side])));

  grip.onpointerdown = (down) => {
    down.stopPropagation();
    grip.setPointerCapture(down.pointerId);
    const before = drawing.value;
    const start = onDrawing(down)[axis];
    grip.onpointermove = (move) => {
      const pulled = (onDrawing(move)[axis] - start) * outwards;
      drawing.value = { ...before, margins: withMargin(side, before.margins[side] + pulled) };
    };
    grip.onpointerup = grip.onpointercancel = () => {
      grip.onpointermove = grip.onpointerup = grip.onpointercancel = null;
      if (drawing.value.margins[side] === before.margins[side]) return;
      change({}, before);
      fit();
    };
  };
  grip.onkeydown = (event) => {
    const keys = axis === "x" ? ["ArrowLeft", "ArrowRight"] : ["ArrowUp", "ArrowDown"];
    if (!keys.includes(event.key)) return;
    event.preventDefault();
    const pixels = (event.key === keys[0] ? -outwards : outwards) * STEP * (event.shiftKey ? 8 : 1);
    change({ margins: withMargin(side, drawing.value.margins[side] + pixels) });
    fit();
  };
  return grip;
}

export function startEdges() {
  byId("extent").append(...SIDES.map(handle));
}
