// How to get a model: the first thing that a new user sees.

import { installed, loadModels, models, server } from "../core/catalogue.js";
import { byId, element, keepChildren } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { watch } from "../core/signal.js";
import { sentence, toast } from "../core/toast.js";
import { view } from "../core/views.js";
import { chooseModel } from "../form/draft.js";
import { isActive, jobs, submit } from "./jobs.js";
import { fileSize, fillBar, statusOf } from "./progress.js";

/** @param {string} name */
const downloadOf = (name) =>
  jobs.value.find((job) => job.kind === "download" && job.request.model === name && isActive(job));

/** @param {string} name */
function use(name) {
  chooseModel(name);
  view.value = "picture";
}

/** @param {Suggestion} suggestion */
function card({ name, about, gigabytes, installed: isHere }) {
  const text = element("div", {}, element("h3", {}, name), element("p", {}, sentence(about)));
  if (downloadOf(name)) {
    const bar = element("progress", { ariaLabel: `Download of ${name}` });
    return element("li", {}, text, element("output"), bar);
  }
  const download = () => submit("downloads", { model: name });
  const button = isHere
    ? element("button", { onclick: () => use(name) }, "Use it")
    : element(
        "button",
        { onclick: download },
        icon("download"),
        `Download ${fileSize(gigabytes * 1e9)}`,
      );
  return element("li", {}, text, button);
}

function showSuggestions() {
  const keyOf = (/** @type {Suggestion} */ it) =>
    `${it.name} ${it.installed} ${downloadOf(it.name)?.id}`;
  const cards = new Map(models.value.suggested.map((it) => [keyOf(it), it]));
  keepChildren(byId("suggestions"), cards, card, (item, { name }) => {
    const job = downloadOf(name);
    if (!job) return;
    for (const bar of item.querySelectorAll("progress")) fillBar(bar, job);
    for (const status of item.querySelectorAll("output")) status.value = statusOf(job);
  });
}

function showFolders() {
  const isFirst = !installed("model").length;
  byId("models-title").textContent = isFirst ? "Start with a model" : "Get more models";
  byId("models-intro").hidden = !isFirst;
  const folders = server.model_dirs.map((path) => element("li", {}, element("code", {}, path)));
  byId("folder-list").replaceChildren(...folders);
  byId("folders").hidden = !folders.length;
  const unusable = models.value.models.filter((it) => !it.setting);
  const reasons = unusable.map(({ name, kind }) =>
    element("li", {}, element("b", {}, name), ` ${kind}`),
  );
  byId("unusable-list").replaceChildren(...reasons);
  byId("unusable").hidden = !reasons.length;
}

/** @param {string} name */
async function arrive(name) {
  const isFirst = !installed("model").length;
  await loadModels();
  if (isFirst) use(name);
  toast(`${name} is ready.`, isFirst ? undefined : { label: "Use it", run: () => use(name) });
}

export function startDownloads() {
  watch([models, jobs], showSuggestions);
  watch([models], showFolders);
  /** @type {Set<string>} */
  const underWay = new Set();
  watch([jobs], () => {
    for (const job of jobs.value.filter((it) => it.kind === "download")) {
      if (isActive(job)) underWay.add(job.id);
      else if (underWay.delete(job.id) && job.state === "done") arrive(job.request.model);
    }
  });
  byId("look-again").onclick = async () => {
    await loadModels();
    const { length } = installed("model");
    toast(length ? `Found ${length} ${length > 1 ? "models" : "model"}.` : "No model was found.");
  };
  if (!installed("model").length) view.value = "models";
}
