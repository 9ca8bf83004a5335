import assert from "node:assert/strict";
import { test } from "node:test";

import { becomes, button, drag, field, fill, ready, thickness, useStudio } from "./browser.js";

const { server, open, sent, made } = useStudio((server) => {
  server.addModel("tiny-sd1");
  return server.start();
});

/** A job that no machine finishes before its test stops it. */
const ENDLESS = { Steps: 900, Pictures: 16 };

const stateOf = async ({ id }) => (await server.get(`jobs/${id}`)).state;
const titles = (page) => page.locator("#queue .title").allTextContents();

test("a job shows its preview and its time left, and jobs wait, leave and stop", async () => {
  const page = await open();
  const jobs = [];
  for (const Prompt of ["first", "second", "third"]) {
    await fill(page, { Prompt, ...ENDLESS });
    jobs.push(await sent(page));
  }
  await becomes(
    () => page.locator(".running .status").textContent(),
    /^Step \d+ of \d+ · .+ left$/,
  );
  const preview = page.getByAltText("Preview of the picture");
  await preview.waitFor();
  const shown = await preview.getAttribute("src");
  await becomes(async () => (await preview.getAttribute("src")) === shown, false);
  assert.deepEqual(await titles(page), ["16 × first", "16 × second", "16 × third"]);

  await button(page, "Remove from the queue").first().click();
  await becomes(() => titles(page), ["16 × first", "16 × third"]);
  await button(page, "Stop").click();
  await becomes(() => page.locator(".running .title").textContent(), "16 × third");
  await button(page, "Stop").click();
  await page.locator("#queue").waitFor({ state: "hidden" });
  assert.deepEqual(await Promise.all(jobs.map(stateOf)), Array(3).fill("cancelled"));

  await fill(page, { Steps: 1, Pictures: 1 });
  await made(page);
});

test("a reload loses neither the draft, the drawing nor the jobs", async () => {
  const page = await open();
  await fill(page, { Prompt: "running", ...ENDLESS });
  await sent(page);
  await fill(page, { Prompt: "waiting" });
  await sent(page);
  await button(page, "Canvas").click();
  await drag(page, [0.2, 0.5], [0.8, 0.5]);
  const drawn = await thickness(page, "sketch");
  assert.ok(drawn > 0);
  await fill(page, { Prompt: "half a thou" });

  await page.reload();
  await ready(page);
  assert.equal(await field(page, "Prompt").inputValue(), "half a thou");
  assert.equal(await field(page, "Steps").inputValue(), "900");
  assert.equal(await thickness(page, "sketch"), drawn);
  await becomes(() => titles(page), ["16 × running", "16 × waiting"]);
});

test("the page says when the server is away, and the gallery survives its restart", async () => {
  const page = await open();
  await fill(page, { Prompt: "kept", Steps: 1 });
  await made(page);
  await server.stop();
  await page.getByText("No connection to the server").waitFor();
  await button(page, "Generate").click();
  await page.locator("#form").getByText("The server does not answer").waitFor();

  await server.start();
  await page.getByText("No connection to the server").waitFor({ state: "hidden" });
  await fill(page, { Prompt: "after the restart" });
  await made(page);
  await page.reload();
  await page.getByRole("option", { name: "kept" }).waitFor();
});
