// Says how far a job is.

/** @type {Record<string, string>} */
const STAGES = {
  loading: "Loading the model",
  encode: "Reading the pictures",
  prompt: "Reading the prompt",
  decode: "Finishing",
  upscaling: "Upscaling",
  downloading: "Starting the download",
};

/** @param {number} bytes */
export function fileSize(bytes) {
  const [unit, count] = bytes < 1e9 ? ["MB", bytes / 1e6] : ["GB", bytes / 1e9];
  return `${Number(count.toFixed(count < 10 ? 1 : 0))} ${unit}`;
}

/** @param {number} seconds */
function duration(seconds) {
  if (seconds < 90) return `${Math.max(Math.round(seconds), 1)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** @param {Job} job */
export function titleOf({ kind, request }) {
  if (kind === "download") return `Download of ${request.model}`;
  if (kind === "upscale") return `Upscale with ${request.upscaler}`;
  const { count = 1, prompt } = request;
  if (!prompt) return count > 1 ? `${count} pictures` : "A picture";
  return count > 1 ? `${count} × ${prompt}` : prompt;
}

/** @param {Job} job */
export function statusOf({ state, progress }) {
  if (state === "queued") return "Waiting";
  if (!progress) return "Starting";
  const { stage, done, total, seconds_left: left } = progress;
  let work = STAGES[stage] ?? "Working";
  if (stage === "steps") work = `Step ${done} of ${total}`;
  if (stage === "downloading" && total) work = `${fileSize(done)} of ${fileSize(total)}`;
  return left == null ? work : `${work} · ${duration(left)} left`;
}

/**
 * @param {HTMLProgressElement} bar
 * @param {Job} job
 */
export function fillBar(bar, { progress }) {
  if (progress?.total) bar.value = progress.done / progress.total;
  else bar.removeAttribute("value");
}
