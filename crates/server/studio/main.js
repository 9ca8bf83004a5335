// Starts the page.

import { startCanvas } from "./canvas/canvas.js";
import { drawing } from "./canvas/drawing.js";
import { Refusal } from "./core/api.js";
import { loadCatalogue, loadModels, server } from "./core/catalogue.js";
import { byId } from "./core/dom.js";
import { icon } from "./core/icons.js";
import { keepInDatabase } from "./core/storage.js";
import { report } from "./core/toast.js";
import { startViews } from "./core/views.js";
import { startDrops } from "./drops.js";
import { references } from "./form/draft.js";
import { inOurWords } from "./form/errors.js";
import { startForm } from "./form/form.js";
import { startDownloads } from "./jobs/downloads.js";
import { isConnected, listen } from "./jobs/jobs.js";
import { startQueue } from "./jobs/queue.js";
import { startKeys } from "./keys.js";
import { startActions } from "./pictures/actions.js";
import { startGallery } from "./pictures/gallery.js";
import { refresh } from "./pictures/listing.js";
import { startViewer } from "./pictures/viewer.js";

// Whatever no part of the page has a place for is still said.
addEventListener("unhandledrejection", (event) => {
  const isRefusal = event.reason instanceof Refusal;
  if (isRefusal) event.preventDefault();
  report(isRefusal ? inOurWords(event.reason.message) : event.reason);
});

async function start() {
  for (const place of document.querySelectorAll("[data-icon]")) {
    place.prepend(icon(place.getAttribute("data-icon") ?? ""));
  }
  startViews();
  await Promise.all([
    loadCatalogue(),
    keepInDatabase("drawing", drawing),
    keepInDatabase("references", references),
  ]);
  byId("device").textContent = server.device;
  await startCanvas();
  startForm();
  startQueue();
  startDownloads();
  startGallery();
  startActions();
  startDrops();
  startKeys();
  listen();
  // Files may have been added while another window was in front.
  addEventListener("focus", () => isConnected.value && Promise.all([loadModels(), refresh()]));
  byId("app").inert = false;
  await startViewer();
}

start();
