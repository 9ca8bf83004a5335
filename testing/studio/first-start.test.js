import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, test } from "node:test";

import { becomes, button, field, useStudio } from "./browser.js";

const MODEL = "SimianLuo/LCM_Dreamshaper_v7";
const COMMIT = "c0ffee".padEnd(40, "0");

let release;
const released = new Promise((resolve) => (release = resolve));

/** Serves a folder as the hub would. The second half of the weights waits for `release`. */
function hubOf(folder) {
  const all = readdirSync(folder, { recursive: true });
  const files = all.filter((name) => statSync(join(folder, name)).isFile());
  return async (request, reply) => {
    if (request.url.startsWith(`/api/models/${MODEL}/`)) {
      const siblings = files.map((rfilename) => ({ rfilename }));
      return reply.end(JSON.stringify({ sha: COMMIT, siblings }));
    }
    const name = files.find((it) => request.url === `/${MODEL}/resolve/${COMMIT}/${it}`);
    if (!name) return reply.writeHead(404).end();
    const bytes = readFileSync(join(folder, name));
    const etag = createHash("sha256").update(bytes).digest("hex");
    reply.writeHead(200, { "Content-Length": bytes.length, ETag: `"${etag}"` });
    if (request.method === "HEAD") return reply.end();
    reply.write(bytes.subarray(0, bytes.length >> 1));
    if (name.endsWith(".safetensors")) await released;
    reply.end(bytes.subarray(bytes.length >> 1));
  };
}

const hub = createServer();
after(() => {
  release();
  hub.close().closeAllConnections();
});

const { server, open, made } = useStudio(async (server) => {
  hub.on("request", hubOf(server.addModel("tiny-lcm", { into: server.root })));
  await once(hub.listen(0, "127.0.0.1"), "listening");
  server.environment.HF_ENDPOINT = `http://127.0.0.1:${hub.address().port}`;
  server.environment.HF_HUB_OFFLINE = "0";
  await server.start();
});

test("a first start says what to do, and a download shows its progress", async () => {
  const page = await open();
  await page.getByRole("heading", { name: "Start with a model" }).waitFor();
  await page.locator("#folder-list").getByText(server.models).waitFor();
  assert.ok(await button(page, "Get a model first").isVisible());

  const card = page.locator("#suggestions li", { hasText: MODEL });
  await card.getByRole("button", { name: "Download" }).click();
  const isUnderWay = () =>
    card.getByRole("progressbar").evaluate((it) => it.value > 0 && it.value < 1);
  await becomes(isUnderWay, true);
  assert.match(await card.innerText(), /[\d.]+ MB of [\d.]+ MB/);
  await page.reload();
  await becomes(isUnderWay, true);

  release();
  await becomes(() => field(page, "Model").inputValue(), MODEL);
  await field(page, "Prompt").fill("a fox");
  await made(page);

  server.addModel("tiny-sd1");
  await button(page, "Get models").click();
  await button(page, "Look again").click();
  await field(page, "Model").selectOption("tiny-sd1");
});
