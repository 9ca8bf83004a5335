import assert from "node:assert/strict";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { becomes, button, field, fill, useStudio } from "./browser.js";
import { colourful, png, sample } from "./pictures.js";

const COUNT = 10_000;

const { server, open, made } = useStudio((server) => {
  server.addModel("tiny-sd1");
  server.addUpscaler();
  for (let number = 0; number < COUNT; number++) {
    const file = join(server.output, `old-${number}.png`);
    const prompt = number % 1000 ? `study ${number}` : `heron ${number}`;
    writeFileSync(file, png(2, 2, colourful, `${prompt}\nSteps: 4, Seed: ${number}, Size: 64x64`));
    utimesSync(file, 1e9 + number, 1e9 + number);
  }
  return server.start();
});

const tiles = (page) => page.getByRole("listbox").getByRole("option");
const caption = (page) => page.locator("#caption").textContent();
const search = (page, words) => page.getByRole("searchbox").fill(words);

test("10,000 pictures cost only those in sight, and can be searched", async () => {
  const page = await open();
  let fetched = 0;
  page.on("request", () => (fetched += 1));
  await button(page, "Gallery").click();
  await becomes(() => page.locator("#total").textContent(), "10,000 pictures");
  await tiles(page).getByAltText("study 9999").waitFor();
  await page.locator("#scroller").evaluate((it) => it.scrollTo(0, it.scrollHeight / 2));
  await tiles(page).getByAltText("study 4990").waitFor();
  await page.getByRole("listbox").press("End");
  await page.getByRole("option", { name: "heron 0", selected: true }).waitFor();
  assert.ok((await page.locator(".tile").count()) < 100);
  assert.ok(fetched < 500, `${fetched} requests`);
  await page.keyboard.press("ArrowLeft");
  await page.keyboard.press("Enter");
  await becomes(() => caption(page), "study 1");

  await search(page, "HERON");
  await becomes(() => page.locator("#total").textContent(), "10 found");
  await becomes(() => tiles(page).count(), 10);
  await search(page, "heron 7000");
  await becomes(() => tiles(page).count(), 1);
  await tiles(page).click();
  await button(page, "Details").click();
  await becomes(() => page.locator("#details").innerText(), /old-7000\.png[^]*Seed: 7000/);
  await search(page, "walrus");
  await page.getByText("No picture matches “walrus”.").waitFor();
});

test("a picture can be reused, varied, upscaled and opened on the canvas", async () => {
  const page = await open();
  await fill(page, { Prompt: "a fox", Steps: 2 });
  const [first] = (await made(page)).pictures;
  await fill(page, { Prompt: "something else", Steps: 9 });
  await button(page, "Reuse settings").click();
  assert.equal(await field(page, "Seed").inputValue(), String(first.seed));
  const [second] = (await made(page)).pictures;
  assert.deepEqual(await server.bytes(second), await server.bytes(first));

  await button(page, "Vary").click();
  const varied = await made(page, () => button(page, "Four subtle variations").click());
  assert.deepEqual(
    varied.pictures.map((it) => it.seed),
    Array(4).fill(first.seed),
  );
  const points = [
    [10, 10],
    [64, 64],
    [100, 30],
  ];
  const looks = await Promise.all(
    [first, ...varied.pictures].map((it) => sample(page, it.url, points)),
  );
  assert.equal(new Set(looks.map((it) => JSON.stringify(it))).size, 5);

  await button(page, "Upscale").click();
  const [large] = (await made(page, () => button(page, "compact-x4").click())).pictures;
  assert.equal(large.width, 4 * first.width);
  await button(page, "Details").click();
  const shownWidth = () => page.locator("#picture").evaluate((it) => it.complete && it.clientWidth);
  await becomes(async () => (await shownWidth()) > 0 && (await shownWidth()) < large.width, true);
  await page.locator("#picture").click();
  assert.equal(await shownWidth(), large.width);
  await button(page, "Compare before and after").click();
  const before = await page.getByAltText("What it was made from").getAttribute("src");
  assert.deepEqual(await sample(page, before, points), looks[4]);

  await button(page, "Edit").click();
  await page.locator("#desk").waitFor();
  assert.equal(await page.getByRole("switch", { name: "Use the canvas" }).isChecked(), true);
});

test("a picture downloads, and its command line makes it again", async () => {
  const page = await open({ permissions: ["clipboard-read", "clipboard-write"] });
  await fill(page, { Prompt: `it's a "fox" for $5`, Steps: 2 });
  const [item] = (await made(page)).pictures;
  const link = page.getByRole("link", { name: "Download" });
  const [download] = await Promise.all([page.waitForEvent("download"), link.click()]);
  assert.equal(download.suggestedFilename(), item.name);
  assert.deepEqual(readFileSync(await download.path()), await server.bytes(item));

  await button(page, "Copy as a command line").click();
  await page.getByText("The command is copied").waitFor();
  const folder = join(server.root, "again");
  mkdirSync(folder);
  server.shell(`${await page.evaluate(() => navigator.clipboard.readText())} --device cpu`, folder);
  assert.deepEqual(readFileSync(join(folder, readdirSync(folder)[0])), await server.bytes(item));
});

test("a deleted picture comes back with undo", async () => {
  const page = await open();
  const file = join(server.output, "old-3000.png");
  await search(page, "heron");
  await becomes(() => tiles(page).count(), 10);
  await page.getByRole("option", { name: "heron 3000" }).click();
  const ways = [
    [() => button(page, "Delete").click(), () => page.locator(".toast").getByText("Undo").click()],
    [() => page.keyboard.press("Delete"), () => page.keyboard.press("Control+z")],
  ];
  for (const [remove, undo] of ways) {
    await becomes(() => caption(page), "heron 3000");
    await remove();
    await becomes(() => caption(page), "heron 2000");
    assert.deepEqual([await tiles(page).count(), existsSync(file)], [9, false]);
    await undo();
    await becomes(() => tiles(page).count(), 10);
    assert.ok(existsSync(file));
  }
});

test("prompts and file names stay text", async () => {
  const [prompt, name] = ["<b id=bold>fox</b> & <i>hare", "a&b #1 50% 'é'?.png"];
  writeFileSync(
    join(server.output, name),
    png(2, 2, colourful, `${prompt}\nSteps: 4, Seed: 1, Size: 64x64`),
  );
  const page = await open();
  await becomes(() => caption(page), prompt);
  await button(page, "Details").click();
  await page.getByRole("link", { name }).waitFor();
  await becomes(() => page.locator("#picture").evaluate((it) => it.naturalWidth), 2);
  await fill(page, { Prompt: prompt, Steps: 900, Pictures: 16 });
  await button(page, "Generate").click();
  await becomes(() => page.locator("#queue .title").textContent(), `16 × ${prompt}`);
  assert.equal(await page.locator("#bold").count(), 0);
});
