// From frames to RGBA pixels: exposure, the error map, and the outline of the clipped pixels.
//
// A `format` has the typed array of a screen's pixels as `Pixels`, and `encode`, which turns a signal into a
// sample. A signal of 1 is the screen's white, and only an HDR screen shows more.
import { DATA } from "page/data.js";
import { TOP_CODE } from "page/tracks.js";

export const HEAT = [
  [0, 0, 4],
  [66, 10, 104],
  [147, 38, 103],
  [221, 81, 58],
  [252, 165, 10],
  [252, 255, 164],
];
const OUTLINE = [0, 0.9, 1];
const OUTLINE_SIDE = 500; // an outline is a pixel thick for so many along the frame's longer side
const GAMMA = 2.2;
// Mantiuk and Azimi 2021, "banding with glare", as in metrics/encoding.py
const PU21 = [
  0.353487901, 0.3734658629, 8.277049286e-5, 0.9062562627, 0.09150303166, 0.9099517204, 596.3148142,
];
const PU21_RANGE = [0.005, 10000];

/** Show a frame's light multiplied by `gain`. */
export function exposed(frame, gain, format) {
  const tone = toneTable(frame.light, gain, format);
  const { codes, channels } = frame;
  const pixels = blank(frame, format);
  for (let from = 0, to = 0; to < pixels.length; from += channels, to += 4) {
    pixels[to] = tone[codes[from]];
    pixels[to + 1] = tone[codes[from + 1]];
    pixels[to + 2] = tone[codes[from + 2]];
  }
  return pixels;
}

/** Measure each pixel's mean absolute error of R, G and B in PU21, as a code whose top is `largestError`. */
export function errorMap(frame, reference) {
  const encoded = pu21Table(frame.light);
  const { width, height, channels, codes: test } = frame;
  const truth = reference.codes;
  const scale = TOP_CODE / DATA.previews.largestError / 3;
  const codes = new Uint8ClampedArray(width * height);
  for (let from = 0, to = 0; to < codes.length; from += channels, to++) {
    let sum = 0;
    for (let at = from; at < from + 3; at++) sum += Math.abs(encoded[test[at]] - encoded[truth[at]]);
    codes[to] = sum * scale;
  }
  return { width, height, channels: 1, codes };
}

/** Show an error map in the colours of `HEAT`. */
export function heated(map, format) {
  const [red, green, blue] = [0, 1, 2].map((channel) =>
    format.Pixels.from({ length: TOP_CODE + 1 }, (_, code) => format.encode(heat(code / TOP_CODE, channel))),
  );
  const pixels = blank(map, format);
  for (let from = 0, to = 0; to < pixels.length; from += map.channels, to += 4) {
    pixels[to] = red[map.codes[from]];
    pixels[to + 1] = green[map.codes[from]];
    pixels[to + 2] = blue[map.codes[from]];
  }
  return pixels;
}

/** Find the pixels that lie just outside a mask, so that an outline covers nothing that is clipped. */
export function outlineOf({ width, height, channels, codes }) {
  const reach = Math.ceil(Math.max(width, height) / OUTLINE_SIDE);
  const inside = (x, y) => x >= 0 && x < width && codes[(y * width + x) * channels] > TOP_CODE / 2;
  const outline = [];
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      if (inside(x, y)) continue;
      const touches =
        inside(x - reach, y) || inside(x + reach, y) || inside(x, y - reach) || inside(x, y + reach);
      if (touches) outline.push(y * width + x);
    }
  }
  return outline;
}

/** Draw what `outlineOf` found into some pixels. */
export function drawOutline(pixels, outline, format) {
  const colour = OUTLINE.map(format.encode);
  for (const pixel of outline) pixels.set(colour, 4 * pixel);
}

const blank = ({ width, height }, format) => new format.Pixels(4 * width * height).fill(format.encode(1));

function heat(level, channel) {
  const place = level * (HEAT.length - 1);
  const below = Math.min(Math.floor(place), HEAT.length - 2);
  const [low, high] = [HEAT[below][channel], HEAT[below + 1][channel]];
  return (low + (place - below) * (high - low)) / TOP_CODE;
}

let latestTone = {};

function toneTable(light, gain, format) {
  if (latestTone.light !== light || latestTone.gain !== gain || latestTone.format !== format) {
    const table = format.Pixels.from(light, (value) =>
      format.encode(Math.max(0, value * gain) ** (1 / GAMMA)),
    );
    latestTone = { light, gain, format, table };
  }
  return latestTone.table;
}

const pu21Tables = new WeakMap();

function pu21Table(light) {
  if (!pu21Tables.has(light)) pu21Tables.set(light, light.map(pu21));
  return pu21Tables.get(light);
}

function pu21(light) {
  const [p1, p2, p3, p4, p5, p6, p7] = PU21;
  const z = Math.min(Math.max(light, PU21_RANGE[0]), PU21_RANGE[1]) ** p4;
  return Math.max(0, p7 * (((p1 + p2 * z) / (1 + p3 * z)) ** p5 - p6));
}
