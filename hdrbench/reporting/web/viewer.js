// The viewer's panels. All of them are drawn at once, after every frame has arrived, so they stay in step.
import {
  DATA,
  detailsOf,
  frameWord,
  INPUT,
  methodStyle,
  named,
  REFERENCE,
  subjects,
  withUnit,
} from "page/data.js";
import { byId, element } from "page/dom.js";
import { Panel } from "page/panel.js";
import { outlineOf } from "page/pixels.js";
import { openHdr, SDR } from "page/screens.js";
import { chosen, update, view, watch } from "page/state.js";
import { canDecodeVideo, exactTracks, previewTracks } from "page/tracks.js";

const PANEL_SIDE = 210; // a panel is at least as large as a square with this side, in CSS pixels
const ARRANGEMENT = ["dataset", "scene", "layout", "left", "right", "exact", "hdr"];
const APPEARANCE = ["metric", "frame", "exposure", "clipped", "error", "flipped"];

/** What the viewer shows now. `frames` has the numbers that can be shown, and `pointer` the point to read. */
export const stage = { panels: [], frames: [], isPlaying: false, pointer: null, source: "" };

let hdr = null;
let opened = {};
let needsPanels = true;
let needsDrawing = false;
let drawing = null;

/** Keep the panels in step with the view. */
export function startViewer() {
  watch(ARRANGEMENT, rearrange);
  watch(APPEARANCE, redraw);
  openHdr().then((format) => {
    hdr = format;
    byId("hdr-choice").hidden = !hdr;
    if (hdr && view.hdr) rearrange();
  });
}

/** Wait until the panels show the view. */
export const drawn = () => drawing;

/** Print each panel's light at `stage.pointer`. */
export function showValues() {
  const unit = chosen().scene.white ? "cd/m²" : "× the input's white";
  for (const panel of stage.panels) panel.read(stage.pointer, unit);
}

function rearrange() {
  needsPanels = true;
  redraw();
}

/** Changes that come while a frame loads are drawn together afterwards. */
function redraw() {
  needsDrawing = true;
  drawing ??= drawUntilCurrent();
}

async function drawUntilCurrent() {
  byId("panels").ariaBusy = true;
  try {
    while (needsDrawing) {
      needsDrawing = false;
      await draw();
    }
  } catch (error) {
    byId("panels").replaceChildren();
    byId("viewer-note").textContent = error.message;
    needsPanels = true;
  } finally {
    drawing = null;
    byId("panels").ariaBusy = false;
  }
}

async function draw() {
  const { dataset, scene } = chosen();
  const details = await detailsOf(dataset, scene);
  if (chosen().scene !== scene) return;
  const tracks = openTracks(dataset, scene, details);
  if (needsPanels) buildPanels(dataset, scene, details, tracks);
  if (stage.frames.length && !stage.frames.includes(view.frame)) {
    const distance = (number) => Math.abs(number - view.frame);
    return update({ frame: stage.frames.reduce((a, b) => (distance(b) < distance(a) ? b : a)) });
  }

  const number = view.frame;
  const contents = await loadContents(scene, details, tracks, number);
  if (needsPanels) return;
  const { metric } = chosen();
  const curves = details.curves[dataset.metrics.indexOf(metric)];
  for (const [place, panel] of stage.panels.entries()) {
    if (contents[place].status === "fulfilled") panel.show(contents[place].value);
    else panel.explain(contents[place].reason.message);
    panel.score.textContent = scoreOf(panel.subject, Array.isArray(curves) ? curves : [], number);
    panel.figure.classList.toggle("concealed", view.layout === "flip" && place !== Number(view.flipped));
  }
  stage.source = describeSource(scene, details);
  byId("viewer-note").textContent = stage.source + limitations(dataset, scene, details);
  showValues();
}

function openTracks(dataset, scene, details) {
  byId("exact-choice").hidden = !(DATA.served && scene.white);
  const isExact = view.exact && !byId("exact-choice").hidden;
  if (opened.scene !== scene || opened.isExact !== isExact) {
    opened = {
      scene,
      isExact,
      tracks: isExact ? exactTracks(dataset, scene, details) : previewTracks(scene, details),
    };
  }
  return opened.tracks;
}

const trackOf = (tracks, subject) =>
  subject.index === undefined ? tracks[subject.name] : tracks.outputs[subject.index];

function buildPanels(dataset, scene, details, tracks) {
  needsPanels = false;
  stage.frames = (tracks[INPUT] ?? tracks.outputs.find(Boolean))?.frames ?? [];
  const all = subjects(dataset);
  const present = all.filter((subject) => trackOf(tracks, subject) || details.failures[subject.index]);
  const shown = view.layout === "all" ? present : [named(all, view.left), named(all, view.right)];
  const colour = (subject) =>
    subject.index === undefined ? "white" : methodStyle(dataset, subject).borderColor;
  const format = (view.hdr && hdr) || SDR;
  stage.panels = shown.map((subject) => new Panel(subject, colour(subject), format));
  stage.panels[1]?.figure.classList.add("second");

  const panels = byId("panels");
  const aspect = scene.width / scene.height || 1;
  panels.dataset.layout = view.layout;
  panels.style.setProperty("--aspect", aspect);
  panels.style.setProperty("--least-width", `${PANEL_SIDE * Math.sqrt(aspect)}px`);
  panels.replaceChildren(...stage.panels.map((panel) => panel.figure));
  if (view.layout === "wipe") panels.append(element("div", { class: "divider" }));
}

/** Load what each panel is to show. One panel's fault leaves the others whole. */
async function loadContents(scene, details, tracks, number) {
  const load = (track) => (track?.frames.includes(number) ? track.frame(number, stage.isPlaying) : null);
  const loadIf = (isWanted, track) => (isWanted ? load(track)?.catch(() => null) : null);
  const [mask, reference] = await Promise.all([
    loadIf(view.clipped, tracks.clipped),
    loadIf(view.error, tracks[REFERENCE]),
  ]);
  const outline = mask && outlineOf(mask);

  const contentOf = async ({ subject }) => {
    if (details.failures[subject.index]) throw new Error(`Failed: ${details.failures[subject.index]}`);
    const frame = await load(trackOf(tracks, subject));
    if (!frame) throw new Error(`No picture of this ${frameWord(scene)}.`);
    // The previews of runs by different releases differ in size.
    const matches = (other) => other?.width === frame.width && other.height === frame.height;
    const content = {
      frame,
      gain: 2 ** view.exposure / (scene.white ?? 1),
      outline: matches(mask) ? outline : null,
    };
    if (!view.error || subject.index === undefined) return content;
    const stored = await load(tracks.errors[subject.index]);
    if (stored) return { ...content, stored };
    if (scene.white && matches(reference)) return { ...content, reference };
    throw new Error("No reference to make an error map from.");
  };
  return Promise.allSettled(stage.panels.map(contentOf));
}

/** A method's score on one frame or, where it has none, on the whole scene. */
function scoreOf(subject, curves, number) {
  const { dataset, metric, scene } = chosen();
  if (!metric || subject.index === undefined) return "";
  const ofFrame = curves[subject.index]?.[number] ?? null;
  if (ofFrame !== null) return withUnit(ofFrame, metric);
  const ofScene = metric.values[dataset.scenes.indexOf(scene)][subject.index];
  return ofScene === null ? "" : `${withUnit(ofScene, metric)} (scene)`;
}

function describeSource(scene, details) {
  const frame = stage.panels.find((panel) => panel.content)?.content.frame;
  if (!frame) {
    if (details.reduced) return "This file has no room for this scene's pictures.";
    return "This scene has no pictures here. A run stores them for the methods that it measures.";
  }
  if (frame.exact) return `The frames as they were scored, at ${scene.width}×${scene.height}.`;
  const count = scene.length > 1 ? `${stage.frames.length} of ${scene.length} ${frameWord(scene)}s, at ` : "";
  return `Compressed preview: ${count}${frame.width}×${frame.height} from ${scene.width}×${scene.height}. Scores are from the originals.`;
}

function limitations(dataset, scene, details) {
  const notes = [];
  if (details.reduced) notes.push("The run is too large for one file.");
  if (details.input?.video && !opened.isExact && !canDecodeVideo) {
    notes.push(
      "This browser cannot decode the video here. It needs WebCodecs with H.264, and a local file or HTTPS.",
    );
  }
  if (!DATA.served && scene.white)
    notes.push("The command “hdrbench view RUN” shows every frame without loss.");
  if (dataset.methods.some((method) => method.stored))
    notes.push("Methods marked (stored) have no pictures.");
  return notes.map((note) => ` ${note}`).join("");
}
