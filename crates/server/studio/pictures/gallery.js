// The grid of pictures. Only the rows in sight exist, so its cost does not grow with the folder.

import { server } from "../core/catalogue.js";
import { byId, element, keepChildren } from "../core/dom.js";
import { watch } from "../core/signal.js";
import { view } from "../core/views.js";
import { listing, need, refresh, selectAt, selected, selectedPlace } from "./listing.js";

const SPARE_ROWS = 2;
const TYPING_MILLISECONDS = 150;
/** A picture up to this size is shown with sharp pixels. */
export const TINY = 128;

const scroller = byId("scroller");
const grid = byId("grid");

function measure() {
  const least = parseFloat(getComputedStyle(grid).getPropertyValue("--least-tile"));
  const columns = Math.max(Math.floor(grid.clientWidth / least), 1);
  return { columns, side: grid.clientWidth / columns };
}

/** @param {{ item?: Item, place: number }} cell */
function tile({ item }) {
  if (!item) return element("div", { className: "tile", ariaHidden: "true" });
  const label = item.prompt || item.name;
  const image = element("img", { src: item.thumbnail, alt: label, draggable: false });
  image.classList.toggle("pixels", item.width <= TINY);
  return element("div", { className: "tile", role: "option", title: label }, image);
}

function render() {
  const { columns, side } = measure();
  const { total, items } = listing.value;
  if (!side) return;
  grid.style.height = `${Math.ceil(Math.max(total, 0) / columns) * side}px`;
  grid.style.setProperty("--tile", `${side}px`);
  const first = Math.max(Math.floor(scroller.scrollTop / side) - SPARE_ROWS, 0) * columns;
  const rows = Math.ceil(scroller.clientHeight / side) + 2 * SPARE_ROWS + 1;
  const end = Math.min(first + rows * columns, total);
  const cells = new Map();
  for (let place = first; place < end; place++) {
    const item = items[place];
    cells.set(item ? `${item.thumbnail} ${item.modified}` : `${place}`, { item, place });
  }
  grid.removeAttribute("aria-activedescendant");
  keepChildren(grid, cells, tile, (child, { item, place }) => {
    child.style.translate = `${(place % columns) * side}px ${Math.floor(place / columns) * side}px`;
    if (!item) return;
    const isSelected = item.name === selected.value?.name;
    child.id = `tile-${place}`;
    child.ariaSelected = String(isSelected);
    child.ariaPosInSet = String(place + 1);
    child.ariaSetSize = String(total);
    if (isSelected) grid.setAttribute("aria-activedescendant", child.id);
  });
  if (end > first) need(first, end - 1);
}

function revealSelected() {
  const { columns, side } = measure();
  const place = selectedPlace();
  if (place < 0) return;
  const top = Math.floor(place / columns) * side;
  const least = top + side - scroller.clientHeight;
  scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, least), top);
}

function describe() {
  const { total, search } = listing.value;
  const noun = search ? "found" : total === 1 ? "picture" : "pictures";
  byId("total").textContent = total > 0 ? `${total.toLocaleString("en")} ${noun}` : "";
  grid.hidden = total <= 0;
  byId("no-pictures").hidden = total !== 0;
  byId("no-pictures").textContent = search
    ? `No picture matches “${search}”.`
    : `Your pictures will be here, and in the folder ${server.output}.`;
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const { columns, side } = measure();
  const page = columns * Math.max(Math.floor(scroller.clientHeight / side), 1);
  /** @type {Record<string, number | undefined>} */
  const moves = {
    ArrowLeft: -1,
    ArrowRight: 1,
    ArrowUp: -columns,
    ArrowDown: columns,
    PageUp: -page,
    PageDown: page,
    Home: -Infinity,
    End: Infinity,
  };
  const move = moves[event.key];
  if (event.key === "Enter" && !event.ctrlKey && !event.metaKey) view.value = "picture";
  if (move === undefined) return;
  event.preventDefault();
  selectAt(selectedPlace() + move);
}

export function startGallery() {
  watch([listing], describe);
  watch([selected], revealSelected);
  watch([listing, selected], render);
  scroller.onscroll = render;
  let width = 0;
  const onResize = () => {
    render();
    if (width !== (width = scroller.clientWidth)) revealSelected();
  };
  new ResizeObserver(() => requestAnimationFrame(onResize)).observe(scroller);

  grid.onkeydown = onKey;
  grid.onclick = async ({ target }) => {
    const place = target instanceof Element && target.closest("[role=option]")?.ariaPosInSet;
    if (!place) return;
    await selectAt(Number(place) - 1);
    view.value = "picture";
  };
  const search = byId("search", HTMLInputElement);
  let timer = 0;
  search.oninput = () => {
    clearTimeout(timer);
    const find = () => refresh(search.value.trim()).then(() => scroller.scrollTo(0, 0));
    timer = setTimeout(find, TYPING_MILLISECONDS);
  };
}
