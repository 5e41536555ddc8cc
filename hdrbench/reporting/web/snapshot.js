// Saving what the viewer shows as one labelled picture.
import { DATA, frameWord } from "page/data.js";
import { element } from "page/dom.js";
import { HEAT } from "page/pixels.js";
import { saveLabelled } from "page/saving.js";
import { SDR } from "page/screens.js";
import { chosen, view } from "page/state.js";
import { drawn, stage } from "page/viewer.js";

const STYLE = { scale: 1, paper: "#12151c", ink: "#e8eaee" };
const WIDTH = 1600;
const TALLEST_TILE = 1200;
const GAP = 10;
const CAPTION_HEIGHT = 28;
const KEY = { width: 400, height: 14, room: 48 };

/** Save the panels with their zoom, exposure and overlays. The picture is SDR, even from an HDR display. */
export async function saveView() {
  await drawn();
  const { dataset, metric, scene } = chosen();
  if (!stage.panels.length) return;
  const settings = [`Exposure ${view.exposure} stops`, `zoom ${view.zoom.toFixed(1)}×`];
  if (view.clipped) settings.push("clipped pixels outlined");
  if (metric) settings.push(`scores: ${metric.quantity}`);
  const heading = `${dataset.name}, ${scene.name}, ${frameWord(scene)} ${view.frame}`;
  const paragraphs = [`${heading}. ${settings.join(", ")}.`, stage.source];
  saveLabelled(compose(scene.width / scene.height || 1), paragraphs, heading, STYLE);
}

function compose(aspect) {
  const panels = view.layout === "flip" ? [stage.panels[Number(view.flipped)]] : stage.panels;
  const tiles = view.layout === "all" ? panels.length : 1;
  const columns = Math.min(tiles, Math.ceil(Math.sqrt((1.5 * tiles) / aspect)));
  const width = Math.floor(Math.min((WIDTH + GAP) / columns - GAP, TALLEST_TILE * aspect));
  const height = Math.ceil(width / aspect);
  const pitch = CAPTION_HEIGHT + height + GAP;
  const bottom = Math.ceil(tiles / columns) * pitch;
  const canvas = element("canvas", {
    width: columns * (width + GAP) - GAP,
    height: bottom + (view.error ? KEY.room : 0),
  });
  const context = canvas.getContext("2d");
  Object.assign(context, { font: "16px system-ui, sans-serif", textBaseline: "top", fillStyle: STYLE.ink });
  context.imageSmoothingEnabled = view.zoom === 1;

  if (view.layout === "wipe") drawWipe(context, panels, width, height);
  else {
    for (const [place, panel] of panels.entries()) {
      const [left, top] = [(place % columns) * (width + GAP), Math.floor(place / columns) * pitch];
      context.fillText(caption(panel), left, top + 4, width);
      drawPanel(context, panel, [left, top + CAPTION_HEIGHT, width, height]);
    }
  }
  if (view.error) drawKey(context, bottom);
  return canvas;
}

const caption = (panel) =>
  `${panel.subject.label}   ${panel.content ? panel.score.textContent : "(no picture)"}`;

function drawPanel(context, panel, box) {
  if (!panel.content) return;
  const picture = element("canvas");
  panel.paint(picture, SDR);
  const [width, height] = [picture.width / view.zoom, picture.height / view.zoom];
  context.drawImage(
    picture,
    view.x * picture.width - width / 2,
    view.y * picture.height - height / 2,
    width,
    height,
    ...box,
  );
}

function drawWipe(context, [first, second], width, height) {
  const box = [0, CAPTION_HEIGHT, width, height];
  const divider = view.wipe * width;
  for (const [panel, from, to] of [
    [first, 0, divider],
    [second, divider, width],
  ]) {
    context.save();
    context.beginPath();
    context.rect(from, CAPTION_HEIGHT, to - from, height);
    context.clip();
    drawPanel(context, panel, box);
    context.restore();
  }
  context.fillRect(divider - 1, CAPTION_HEIGHT, 2, height);
  context.fillText(caption(first), 0, 4, width / 2);
  context.textAlign = "right";
  context.fillText(caption(second), width, 4, width / 2);
  context.textAlign = "left";
}

function drawKey(context, top) {
  context.fillText(`Mean error of R, G and B in PU21 units, from 0 to ${DATA.previews.largestError}`, 0, top);
  const gradient = context.createLinearGradient(0, 0, KEY.width, 0);
  for (const [index, colour] of HEAT.entries())
    gradient.addColorStop(index / (HEAT.length - 1), `rgb(${colour})`);
  context.fillStyle = gradient;
  context.fillRect(0, top + CAPTION_HEIGHT, KEY.width, KEY.height);
}
