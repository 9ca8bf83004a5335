// The large picture: a job's preview, a finished picture, or one beside what it was made from.

import { detailsOf } from "../core/api.js";
import { byId, element } from "../core/dom.js";
import { Signal, watch } from "../core/signal.js";
import { inOurWords, labelOf } from "../form/errors.js";
import { isConnected, isFollowing, jobs, newest } from "../jobs/jobs.js";
import { statusOf } from "../jobs/progress.js";
import { TINY } from "./gallery.js";
import { listing, refresh, selectAt, selected, selectedPlace } from "./listing.js";

/** Those of the selected picture, once they have come. */
export const details = new Signal(/** @type {Details | null} */ (null));
export const isComparing = new Signal(false);

/**
 * @param {HTMLElement} frame
 * @param {{ width: number, height: number }} size
 */
function shape(frame, { width, height }) {
  frame.style.setProperty("--ratio", String(width / height || 1));
  frame.classList.toggle("pixels", width <= TINY);
}

function showStage() {
  const job = jobs.value.find((it) => it.state === "running" && it.kind === "generate");
  const live = isFollowing.value ? job : undefined;
  byId("live").hidden = !live;
  byId("finished").hidden = Boolean(live) || !selected.value;
  byId("no-picture").hidden = Boolean(live || selected.value);
  if (!live) return;
  const preview = byId("preview", HTMLImageElement);
  // Between two pictures of one job, the last preview stays.
  if (live.preview) Object.assign(preview, { src: live.preview }).dataset.job = live.id;
  preview.hidden = preview.dataset.job !== live.id;

  byId("live-status").textContent = statusOf(live);
}

async function showSelected() {
  const item = selected.value;
  details.value = null;
  if (!item) return;
  const picture = byId("picture", HTMLImageElement);
  Object.assign(picture, { src: item.url, alt: item.prompt || item.name });
  shape(byId("frame"), item);
  byId("frame").style.setProperty("--own-width", `${item.width}px`);
  byId("easel").classList.remove("zoomed");
  byId("caption").textContent = item.prompt || item.name;
  const facts = [
    `${item.width} × ${item.height}`,
    item.model,
    item.seed != null && `seed ${item.seed}`,
  ];
  byId("facts").textContent = facts.filter(Boolean).join(" · ");
  const found = await detailsOf(item.name);
  if (selected.value === item) details.value = found;
}

/**
 * The server names an uploaded picture by its hash, which tells the user nothing.
 * @param {Job} job
 */
function notesOf({ notes = [], request }) {
  const uploads = Object.entries(request).flatMap(([name, value]) =>
    [...String(value).matchAll(/gallery:inputs\/([^,]+)/g)].map(([, file]) => [
      file,
      `“${labelOf(name)}”`,
    ]),
  );
  return notes.map((note) =>
    inOurWords(uploads.reduce((text, [file, label]) => text.replaceAll(file, label), note)),
  );
}

function showDetails() {
  const item = details.value;
  const job = jobs.value.find((it) => it.pictures?.some(({ url }) => url === item?.url));
  const notes = job ? notesOf(job) : [];
  byId("notes").replaceChildren(...notes.map((note) => element("li", {}, note)));
  const textContent = notes.length > 1 ? `${notes.length} notes` : "1 note";
  Object.assign(byId("show-notes"), { textContent, hidden: !notes.length });
  if (!item) return;
  Object.assign(byId("file"), { href: item.url, textContent: item.name });
  byId("modified").textContent = new Date(item.modified * 1000).toLocaleString();
  byId("settings-text").textContent = item.settings ?? "This file carries none.";
  byId("command").textContent = item.command ?? "None";
}

function showComparison() {
  const item = details.value;
  const before = isComparing.value ? item?.before : null;
  byId("comparison").hidden = !before;
  if (!item || !before) return;
  const image = byId("before", HTMLImageElement);
  image.src = before.url;
  // An extended picture has the old one in its middle.
  const [left, top, right, bottom] = item.request?.outpaint ?? [];
  const isExtended =
    left + before.width + right === item.width && top + before.height + bottom === item.height;
  const box = isExtended
    ? [left, top, before.width, before.height]
    : [0, 0, item.width, item.height];
  ["left", "top", "width", "height"].forEach((side, index) => {
    image.style.setProperty(
      side,
      `${(100 * box[index]) / (index % 2 ? item.height : item.width)}%`,
    );
  });
}

/** A click on a picture that is shown reduced shows that part at its own size. */
function startZoom() {
  const [easel, picture] = [byId("easel"), byId("picture", HTMLImageElement)];
  const isReduced = () => picture.naturalWidth > picture.clientWidth;
  picture.onpointerenter = () => easel.classList.toggle("can-zoom", isReduced());
  picture.onclick = ({ offsetX, offsetY }) => {
    const scale = picture.naturalWidth / picture.clientWidth;
    easel.classList.toggle("zoomed", isReduced());
    easel.scrollTo(
      offsetX * scale - easel.clientWidth / 2,
      offsetY * scale - easel.clientHeight / 2,
    );
  };
}

export async function startViewer() {
  startZoom();
  const preview = byId("preview", HTMLImageElement);
  preview.onload = () =>
    shape(byId("live-frame"), { width: preview.naturalWidth, height: preview.naturalHeight });
  const divider = byId("divider", HTMLInputElement);
  divider.oninput = () => byId("comparison").style.setProperty("--at", `${divider.value}%`);
  byId("previous").onclick = () => selectAt(selectedPlace() - 1);
  byId("next").onclick = () => selectAt(selectedPlace() + 1);

  watch([jobs, isFollowing, selected], showStage);
  watch([selected], showSelected);
  watch([details], showDetails);
  watch([details, isComparing], showComparison);
  watch([listing, selected], () => {
    byId("previous", HTMLButtonElement).disabled = selectedPlace() <= 0;
    byId("next", HTMLButtonElement).disabled = selectedPlace() >= listing.value.total - 1;
  });
  newest.watchers.add(() => {
    if (isFollowing.value) selected.value = newest.value;
    refresh();
  });
  isConnected.watchers.add(() => isConnected.value && refresh());
  await refresh();
  selected.value ??= listing.value.items[0] ?? null;
}
