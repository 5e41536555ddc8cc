// The view: all that the reader has chosen. Controls, pictures and the address each follow this one object,
// so they cannot disagree.
import { DATA, named, REFERENCE, subjects } from "page/data.js";

export const DEFAULTS = Object.freeze({
  dataset: "",
  metric: "",
  scene: "",
  frame: 0,
  exposure: -2, // in stops; at 0, the input's white is the screen's
  zoom: 1,
  x: 0.5, // the centre of the zoomed part, as shares of the picture's sides
  y: 0.5,
  layout: "all",
  left: "", // the two pictures of a wipe or a flip
  right: "",
  wipe: 0.5,
  flipped: false,
  clipped: false,
  error: false,
  exact: true,
  hdr: false,
  first: "", // the two methods whose difference is tested
  second: "",
  gain: false,
  sort: "",
  ascending: false,
});
const LAYOUTS = ["all", "wipe", "flip"];
const EXPOSURES = [-8, 6];
const ZOOMS = [1, 32];
// These change many times a second, and browsers limit how often the address may.
const CONTINUOUS = ["frame", "exposure", "zoom", "x", "y", "wipe"];
const ADDRESS_DELAY_MS = 300;

export const view = {};
const watchers = [];
let addressTimer = null;

/** The dataset, metric and scene that a view names. A dataset in which all failed has no metric. */
export function chosen(from = view) {
  const dataset = named(DATA.datasets, from.dataset);
  return { dataset, metric: named(dataset.metrics, from.metric), scene: named(dataset.scenes, from.scene) };
}

/** Call `watcher` with `chosen()` whenever one of `keys` changes. Watchers run in the order of these calls. */
export function watch(keys, watcher) {
  watchers.push({ keys, watcher });
}

/** Change part of the view. Names that do not exist, and numbers out of range, are put right. */
export function update(changes) {
  const next = settled({ ...view, ...changes });
  const changed = Object.keys(next).filter((key) => next[key] !== view[key]);
  Object.assign(view, next);
  for (const { keys, watcher } of watchers) {
    if (keys.some((key) => changed.includes(key))) watcher(chosen());
  }
  if (changed.some((key) => !CONTINUOUS.includes(key))) writeAddress();
  else addressTimer ??= setTimeout(writeAddress, ADDRESS_DELAY_MS);
}

/** Take the whole view from the address. */
export function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const found = { ...DEFAULTS };
  for (const [key, usual] of Object.entries(DEFAULTS)) {
    const text = given.get(key);
    if (text === null) continue;
    if (typeof usual === "string") found[key] = text;
    else if (typeof usual === "boolean") found[key] = text === "true";
    else if (Number.isFinite(Number(text))) found[key] = Number(text);
  }
  update(found);
}

function writeAddress() {
  clearTimeout(addressTimer);
  addressTimer = null;
  const unusual = Object.entries(view).filter(([key, value]) => value !== DEFAULTS[key]);
  history.replaceState(null, "", `#${new URLSearchParams(unusual)}`);
}

const within = (value, low, high) => Number(Math.min(Math.max(value, low), high).toFixed(4));

/** The first of some names that one of `items` has, or else the first item's. */
const oneOf = (items, ...names) => names.find((name) => named(items, name)) ?? items[0]?.name ?? "";

function settled(wanted) {
  const dataset = named(DATA.datasets, wanted.dataset) ?? DATA.datasets[0];
  const scene = oneOf(dataset.scenes, wanted.scene, dataset.opening);
  const rivals = dataset.methods.filter((method) => method.name !== dataset.versus);
  const best = rivals.find((method) => !method.stored)?.name;
  const zoom = within(wanted.zoom, ...ZOOMS);
  const margin = 0.5 / zoom;
  return {
    ...wanted,
    dataset: dataset.name,
    metric: oneOf(dataset.metrics, wanted.metric, dataset.leading),
    scene,
    frame: within(Math.round(wanted.frame), 0, (named(dataset.scenes, scene).length ?? 1) - 1),
    exposure: within(wanted.exposure, ...EXPOSURES),
    zoom,
    x: within(wanted.x, margin, 1 - margin),
    y: within(wanted.y, margin, 1 - margin),
    layout: LAYOUTS.includes(wanted.layout) ? wanted.layout : DEFAULTS.layout,
    left: oneOf(subjects(dataset), wanted.left, best),
    right: oneOf(subjects(dataset), wanted.right, dataset.versus, REFERENCE),
    wipe: within(wanted.wipe, 0, 1),
    first: oneOf(dataset.methods, wanted.first, best, rivals[0]?.name),
    second: oneOf(dataset.methods, wanted.second, dataset.versus),
  };
}
