// The results that Python wrote into the page, and the words and colours that go with them.
import { byId } from "page/dom.js";

export const DATA = JSON.parse(byId("data").textContent);
export const INPUT = "(input)";
export const REFERENCE = "(reference)";
export const NO_VALUE = "–";

const PALETTE =
  "#1c7ed6 #e8590c #2f9e44 #ae3ec9 #d9a400 #0ca6b5 #d6336c #5f3dc4 #82a31a #a5683a #f783ac #74c0fc".split(
    " ",
  );
const DASHES = [[], [7, 3], [2, 2]];
const BASELINE_COLOUR = "#7b8494";

/** Find the item that has some name. */
export const named = (items, name) => items.find((item) => item.name === name);

/** The colour and the dashes of a chart's series. Dashes change when the colours run out. */
export function seriesStyle(number) {
  const colour = PALETTE[number % PALETTE.length];
  const borderDash = DASHES[Math.floor(number / PALETTE.length) % DASHES.length];
  return { borderColor: colour, backgroundColor: colour, borderDash };
}

/** The `seriesStyle` of a method, which is grey for the baseline. */
export function methodStyle(dataset, method) {
  if (method.name === dataset.versus)
    return { borderColor: BASELINE_COLOUR, backgroundColor: BASELINE_COLOUR };
  return seriesStyle(method.number);
}

/** Print a score to its metric's decimals. JSON gives null for no score, and a string for an infinite one. */
export function digits(value, metric, signed = false) {
  if (value === null || value === undefined || Number.isNaN(value)) return NO_VALUE;
  const size = Math.abs(value).toFixed(metric.decimals).replace("Infinity", "∞");
  if (Number(size) === 0) return size;
  if (value < 0) return `-${size}`;
  return signed ? `+${size}` : size;
}

/** As `digits`, followed by the metric's unit. */
export const withUnit = (value, metric, signed = false) =>
  `${digits(value, metric, signed)} ${metric.unit}`.trim();

/** Say which way a metric is better. */
export function direction(metric) {
  if (!metric.sign) return "neither higher nor lower is better";
  return metric.sign > 0 ? "higher is better" : "lower is better";
}

/** A metric's name, unit and direction, as an axis shows them. */
export const axisTitle = (metric) => `${metric.quantity}, ${direction(metric)}`;

/** What one picture of a scene is called. */
export const frameWord = (scene) => (scene.grid ? "view" : "frame");

/** The pictures that a dataset's scenes can have. `index` is that of the method, for an output. */
export function subjects(dataset) {
  const outputs = dataset.methods
    .map((method, index) => ({ ...method, index }))
    .filter((method) => !method.stored);
  return [{ name: INPUT, label: "SDR input" }, ...outputs, { name: REFERENCE, label: "Reference" }];
}

/** The indices by which the page and the local viewer know a scene. */
export const placeOf = (dataset, scene) => [DATA.datasets.indexOf(dataset), dataset.scenes.indexOf(scene)];

/** Ask the local viewer for something. The error for a refusal has the viewer's own message. */
export async function request(...route) {
  const response = await fetch(route.join("/")).catch(() => {
    throw new Error("hdrbench view has stopped.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

let latest = {};

/** Load a scene's pictures and curves. Only the latest scene's are kept. */
export function detailsOf(dataset, scene) {
  if (latest.scene !== scene) latest = { scene, details: loadDetails(placeOf(dataset, scene)) };
  return latest.details;
}

async function loadDetails(place) {
  if (DATA.served) return (await request("scene", ...place)).json();
  return JSON.parse(byId(`scene-${place.join("-")}`).textContent);
}
