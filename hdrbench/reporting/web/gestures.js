// Zooming, panning, wiping and reading values, by mouse and by touch.
import { byId } from "page/dom.js";
import { update, view, watch } from "page/state.js";
import { showValues, stage } from "page/viewer.js";

const WHEEL_PER_DOUBLING = 300; // pixels
const WHEEL_LINE = 30; // pixels, where a browser counts in lines
const SHARP_FROM = 2; // from this zoom on, pixels are shown as squares
const LONGEST_TAP = 5; // pixels of movement

const panels = byId("panels");
const pointers = new Map(); // the latest event of each pointer that is down
let gesture = null;

/** Listen to the pointer, and keep the pictures' zoom in step with the view. */
export function startGestures() {
  watch(["zoom", "x", "y", "wipe"], showZoom);
  panels.addEventListener("wheel", onWheel, { passive: false });
  panels.addEventListener("pointerdown", onDown);
  panels.addEventListener("pointermove", onMove);
  panels.addEventListener("pointerup", onUp);
  panels.addEventListener("pointercancel", onUp);
  panels.addEventListener("pointerleave", (event) => {
    if (event.pointerType === "mouse") readAt(null, event);
  });
}

function showZoom() {
  const shift = (centre) => `${50 - 100 * view.zoom * centre}%`;
  panels.style.setProperty("--view", `translate(${shift(view.x)}, ${shift(view.y)}) scale(${view.zoom})`);
  panels.style.setProperty("--wipe", `${100 * view.wipe}%`);
  panels.style.setProperty("--rendering", view.zoom >= SHARP_FROM ? "pixelated" : "auto");
  // Until there is something to pan, a swipe scrolls the page.
  panels.style.setProperty("--touch", view.zoom > 1 ? "none" : "pan-y");
}

/** The rectangle of the picture that an event is over, if any. */
function boxUnder(event) {
  const picture = event.target.matches(".divider")
    ? panels.querySelector(".window")
    : event.target.closest(".window");
  return picture?.getBoundingClientRect();
}

/** A point's offset from the centre of a box, as shares of its sides. */
function offsetIn(box, { clientX, clientY }) {
  return { x: (clientX - box.left) / box.width - 0.5, y: (clientY - box.top) / box.height - 0.5 };
}

/** Zoom by a factor, so that what was at the offset `from` ends up at the offset `to`. */
function move(from, to, factor) {
  const held = { x: view.x + from.x / view.zoom, y: view.y + from.y / view.zoom };
  update({ zoom: view.zoom * factor }); // it may be limited
  update({ x: held.x - to.x / view.zoom, y: held.y - to.y / view.zoom });
}

function readAt(box, event) {
  const offset = box && offsetIn(box, event);
  const isInside = offset && Math.max(Math.abs(offset.x), Math.abs(offset.y)) <= 0.5;
  const along = (axis) => Math.max(0, view[axis] + offset[axis] / view.zoom);
  stage.pointer = isInside ? { x: along("x"), y: along("y") } : null;
  showValues();
}

function onWheel(event) {
  const box = boxUnder(event);
  const scrollsPage = view.zoom === 1 && event.deltaY >= 0;
  if (!box || scrollsPage) return;
  event.preventDefault();
  const distance = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? event.deltaY : event.deltaY * WHEEL_LINE;
  const offset = offsetIn(box, event);
  move(offset, offset, 2 ** (-distance / WHEEL_PER_DOUBLING));
}

function onDown(event) {
  const box = boxUnder(event);
  if (!box || event.button !== 0) return;
  panels.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, event);
  gesture ??= { box, isWipe: event.target.matches(".divider"), travel: 0 };
  readAt(box, event);
}

/** The middle of the pointers that are down, and the distance between two of them. */
function grip() {
  const [a, b = a] = pointers.values();
  const middle = { clientX: (a.clientX + b.clientX) / 2, clientY: (a.clientY + b.clientY) / 2 };
  return {
    offset: offsetIn(gesture.box, middle),
    span: Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) || 1,
  };
}

function onMove(event) {
  const previous = pointers.get(event.pointerId);
  if (!previous) return readAt(boxUnder(event), event);
  const before = grip();
  pointers.set(event.pointerId, event);
  const after = grip();
  gesture.travel += Math.hypot(event.clientX - previous.clientX, event.clientY - previous.clientY);
  if (gesture.isWipe && pointers.size === 1) update({ wipe: after.offset.x + 0.5 });
  else move(before.offset, after.offset, after.span / before.span);
  readAt(gesture.box, event);
}

function onUp(event) {
  if (!pointers.delete(event.pointerId) || pointers.size) return;
  const isTap = event.type === "pointerup" && gesture.travel < LONGEST_TAP;
  if (isTap && view.layout === "flip") update({ flipped: !view.flipped });
  gesture = null;
}
