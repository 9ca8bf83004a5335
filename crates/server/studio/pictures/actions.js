// What can be done with the selected picture.

import { openOnCanvas } from "../canvas/canvas.js";
import { call, send } from "../core/api.js";
import { installed, models } from "../core/catalogue.js";
import { byId, element } from "../core/dom.js";
import { Signal, watch } from "../core/signal.js";
import { toast } from "../core/toast.js";
import { showForm } from "../core/views.js";
import { addReferences } from "../form/attachments.js";
import { draft, supports } from "../form/draft.js";
import { withNumbers } from "../form/request.js";
import { reuse, showWarnings } from "../form/reuse.js";
import { submit } from "../jobs/jobs.js";
import { refresh, selectAt, selected, selectedPlace } from "./listing.js";
import { details, isComparing } from "./viewer.js";

const VARIATIONS = 4;

const showsDetails = new Signal(false);

/** @type {string[]} What has been deleted here, as the server's ids. */
const trashed = [];
/** @type {Item | null} */
let leaving = null;

/**
 * @param {Details} item
 * @param {number} strength
 */
async function vary({ request, warnings = [] }, strength) {
  const changes = {
    "variation-seed": undefined,
    "variation-strength": strength,
    count: VARIATIONS,
  };
  await submit("jobs", withNumbers({ ...request, ...changes }));
  showWarnings(warnings);
}

/** @param {Details} item */
async function copyCommand({ command }) {
  try {
    await navigator.clipboard.writeText(command ?? "");
    toast("The command is copied.");
  } catch {
    // A page on another machine, without HTTPS, has no clipboard.
    showsDetails.value = true;
    getSelection()?.selectAllChildren(byId("command"));
    toast("The command is selected. Copy it from the details.");
  }
}

/** Moves the selected picture to the trash. */
export async function remove() {
  const item = selected.value;
  // A second press may come before the next picture is chosen.
  if (!item || item === leaving) return;
  leaving = item;
  const place = selectedPlace();
  const { trash } = await call("DELETE", `gallery/${encodeURIComponent(item.name)}`).catch(
    (error) => {
      leaving = null;
      throw error;
    },
  );
  trashed.push(trash);
  toast(`${item.name} is deleted.`, { label: "Undo", run: () => restore(trash) });
  await refresh();
  await selectAt(place);
}

/** Brings a deleted picture back: the last, unless another is named. */
export async function restore(id = trashed.at(-1)) {
  if (id === undefined || !trashed.includes(id)) return;
  trashed.splice(trashed.indexOf(id), 1);
  selected.value = await call("POST", `trash/${encodeURIComponent(id)}/restore`);
  await refresh();
}

/**
 * @param {HTMLElement} button
 * @param {(item: Details) => unknown} action
 */
function act(button, action) {
  button.onclick = () => {
    /** @type {HTMLElement | null} */ (button.closest("[popover]"))?.hidePopover();
    return details.value && action(details.value);
  };
  return button;
}

function listUpscalers() {
  const choice = (/** @type {Model} */ { name: upscaler }) =>
    act(element("button", {}, upscaler), ({ picture }) =>
      submit("upscales", { picture, upscaler }),
    );
  byId("upscalers").replaceChildren(...installed("upscaler").map(choice));
  byId("no-upscaler").hidden = installed("upscaler").length > 0;
}

/**
 * Opens a menu just above its button.
 * @param {string} id
 */
function anchorMenu(id) {
  const menu = byId(`${id}-menu`);
  menu.addEventListener("beforetoggle", () => {
    const { left, top } = byId(id).getBoundingClientRect();
    menu.style.setProperty("--left", `${left}px`);
    menu.style.bottom = `${innerHeight - top + 6}px`;
  });
}

export function startActions() {
  act(byId("reuse"), reuse);
  act(byId("vary-little"), (item) => vary(item, 0.1));
  act(byId("vary-much"), (item) => vary(item, 0.35));
  act(byId("edit"), async ({ url }) => {
    await openOnCanvas(await (await send("GET", url)).blob(), { mayBeSketch: false });
  });
  act(byId("as-reference"), ({ picture }) => addReferences([picture]).then(showForm));
  act(byId("copy-command"), copyCommand);
  byId("delete").onclick = remove;
  byId("show-notes").onclick = () => (showsDetails.value = true);
  ["vary", "upscale"].forEach(anchorMenu);
  watch([models], listUpscalers);
  watch([draft, models], () => (byId("as-reference").hidden = !supports("reference-image")));

  for (const [id, signal] of Object.entries({
    compare: isComparing,
    "show-details": showsDetails,
  })) {
    byId(id).onclick = () => (signal.value = !signal.value);
    watch([signal], () => (byId(id).ariaPressed = String(signal.value)));
  }
  watch([showsDetails], () => (byId("details").hidden = !showsDetails.value));
  watch([selected], () => {
    byId("download", HTMLAnchorElement).href = `${selected.value?.url}&download=true`;
  });
  watch([details], () => {
    const { request, command, before } = details.value ?? {};
    const noSettings = "This picture carries no settings";
    /** @type {[string, unknown, string][]} Each button, what it needs, and what it says without that. */
    const needs = [
      ["reuse", request, noSettings],
      ["vary", request?.model, request ? "The model that made it is not here" : noSettings],
      ["copy-command", command, noSettings],
      ["compare", before, "It was not made from another picture"],
    ];
    for (const [id, need, reason] of needs) {
      const button = byId(id, HTMLButtonElement);
      button.dataset.title ??= button.title;
      Object.assign(button, { disabled: !need, title: need ? button.dataset.title : reason });
    }
    for (const id of ["upscale", "edit", "as-reference"])
      byId(id, HTMLButtonElement).disabled = !details.value;
  });
}
