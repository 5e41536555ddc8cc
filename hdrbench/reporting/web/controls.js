// The viewer's buttons, keys and playback, and the labels that follow its controls.
import { DATA, frameWord } from "page/data.js";
import { byId, element } from "page/dom.js";
import { HEAT } from "page/pixels.js";
import { saveView } from "page/snapshot.js";
import { chosen, DEFAULTS, update, view, watch } from "page/state.js";
import { drawn, stage } from "page/viewer.js";

const SLOW_FPS = 4; // for a grid's views, and for frames that are not neighbours
const EXPOSURE_STEP = 0.5;
const ZOOM_STEP = Math.SQRT2;
const PAN_STEP = 0.1;
const KEY_TICKS = [0, 0.25, 0.5, 0.75, 1];

const pan = (across, down) =>
  update({ x: view.x + (across * PAN_STEP) / view.zoom, y: view.y + (down * PAN_STEP) / view.zoom });
const zoomIn = () => update({ zoom: view.zoom * ZOOM_STEP });

const KEYS = new Map([
  ["ArrowLeft", () => step(-1)],
  ["ArrowRight", () => step(1)],
  ["ArrowUp", () => update({ exposure: view.exposure + EXPOSURE_STEP })],
  ["ArrowDown", () => update({ exposure: view.exposure - EXPOSURE_STEP })],
  ["Shift+ArrowLeft", () => pan(-1, 0)],
  ["Shift+ArrowRight", () => pan(1, 0)],
  ["Shift+ArrowUp", () => pan(0, -1)],
  ["Shift+ArrowDown", () => pan(0, 1)],
  [" ", togglePlay],
  ["f", flip],
  ["F", flip],
  ["+", zoomIn],
  ["=", zoomIn],
  ["-", () => update({ zoom: view.zoom / ZOOM_STEP })],
  ["0", reset],
]);

let isLooping = false; // a loop that was paused may not have ended yet

/** Connect the buttons and keys. */
export function startControls() {
  const actions = {
    play: togglePlay,
    back: () => step(-1),
    forth: () => step(1),
    flip,
    reset,
    "save-view": saveView,
  };
  for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
  byId("viewer").addEventListener("keydown", onKey);
  byId("hdr").addEventListener("change", () => update({ exposure: usualExposure() }));
  watch(["dataset", "scene", "frame", "exposure", "layout", "error"], showLabels);
  drawErrorKey();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const hasOwnKeys = event.target.matches(
    event.key === " " ? "select, input, button" : "select, [type=range]",
  );
  const action = (event.shiftKey && KEYS.get(`Shift+${event.key}`)) || KEYS.get(event.key);
  if (hasOwnKeys || !action) return;
  event.preventDefault();
  action();
}

function flip() {
  update({ layout: "flip", flipped: view.layout === "flip" && !view.flipped });
}

/** An HDR display shows the highlights without darkening the picture. */
const usualExposure = () => (view.hdr ? 0 : DEFAULTS.exposure);

function reset() {
  update({ zoom: DEFAULTS.zoom, wipe: DEFAULTS.wipe, exposure: usualExposure() });
}

function step(by) {
  setPlaying(false);
  update({ frame: stage.frames[stage.frames.indexOf(view.frame) + by] ?? view.frame });
}

function togglePlay() {
  setPlaying(!stage.isPlaying);
  if (stage.isPlaying && !isLooping) play();
}

function setPlaying(isPlaying) {
  stage.isPlaying = isPlaying;
  byId("play").textContent = isPlaying ? "Pause" : "Play";
}

/** Play in a loop. A slow machine plays slowly and never skips a frame, which could hide flicker. */
async function play() {
  isLooping = true;
  let due = performance.now();
  while (stage.isPlaying) {
    const { scene } = chosen();
    const areNeighbours = !scene.grid && stage.frames[1] - stage.frames[0] === 1;
    due = Math.max(due + 1000 / (areNeighbours ? scene.fps : SLOW_FPS), performance.now());
    const next = stage.frames[stage.frames.indexOf(view.frame) + 1] ?? stage.frames[0];
    update({ frame: next ?? view.frame });
    await drawn();
    do await new Promise(requestAnimationFrame);
    while (performance.now() < due);
    if (stage.frames.length < 2) setPlaying(false);
  }
  isLooping = false;
}

function showLabels({ scene }) {
  byId("transport").hidden = !(scene.length > 1);
  byId("frame-name").textContent = `${frameWord(scene)} ${view.frame}`;
  byId("stops").textContent = `${view.exposure > 0 ? "+" : ""}${view.exposure} stops`;
  byId("compared").hidden = view.layout === "all";
  byId("wipe").hidden = view.layout !== "wipe";
  byId("flip").hidden = view.layout !== "flip";
  byId("error-key").hidden = !view.error;
}

function drawErrorKey() {
  const colours = HEAT.map((colour) => `rgb(${colour})`);
  byId("error-colours").style.background = `linear-gradient(90deg, ${colours})`;
  byId("error-ticks").append(
    ...KEY_TICKS.map((share) => element("span", {}, share * DATA.previews.largestError)),
  );
}
