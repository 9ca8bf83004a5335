// Makes and reads the tests' pictures.

import { crc32, deflateSync } from "node:zlib";

function chunk(type, data) {
  const bytes = Buffer.alloc(data.length + 12);
  bytes.writeUInt32BE(data.length);
  bytes.write(type, 4);
  data.copy(bytes, 8);
  bytes.writeUInt32BE(crc32(bytes.subarray(4, -4)), data.length + 8);
  return bytes;
}

/** A PNG whose pixels are `colourAt(x, y)`, with settings as the web UI writes them. */
export function png(width, height, colourAt, settings) {
  const header = Buffer.from([0, 0, 0, 0, 0, 0, 0, 0, 8, 2, 0, 0, 0]);
  header.writeUInt32BE(width);
  header.writeUInt32BE(height, 4);
  const row = (_, y) => [0, ...Array.from({ length: width }, (_, x) => colourAt(x, y)).flat()];
  return Buffer.concat([
    Buffer.from("\x89PNG\r\n\x1a\n", "latin1"),
    chunk("IHDR", header),
    ...(settings ? [chunk("tEXt", Buffer.from(`parameters\0${settings}`, "latin1"))] : []),
    chunk("IDAT", deflateSync(Buffer.from(Array.from({ length: height }, row).flat()))),
    chunk("IEND", Buffer.alloc(0)),
  ]);
}

export const colourful = (x, y) => [200, (x * 2) % 256, y % 64];

/** A pencil ring of radius 80 on yellowish paper, with a shadow that deepens to the right. */
export function photoOfSketch() {
  return png(320, 240, (x, y) => {
    const light = (1 - x / 900) * (Math.abs(Math.hypot(x - 160, y - 120) - 80) < 2 ? 0.3 : 1);
    return [235, 228, 210].map((level) => Math.round(level * light));
  });
}

/** A picture's size, and its RGBA at each point, as the browser decodes it. */
export function sample(page, url, points) {
  const read = async ([src, points]) => {
    const image = Object.assign(new Image(), { src });
    await image.decode();
    const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
    context.drawImage(image, 0, 0);
    const colours = points.map(([x, y]) => [...context.getImageData(x, y, 1, 1).data]);
    return { size: [image.width, image.height], colours };
  };
  return page.evaluate(read, [url, points]);
}
