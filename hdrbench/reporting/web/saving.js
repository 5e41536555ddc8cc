// Saving a canvas as a PNG file, with words that say what it shows.
import { element } from "page/dom.js";

const MARGIN = 16;
const FONT_SIZE = 16;
const LINE_HEIGHT = 1.4 * FONT_SIZE;

/**
 * Offer a picture as a download, beneath some paragraphs.
 *
 * `scale` is the number of the picture's pixels to a CSS pixel, and `paper` and `ink` are colours.
 */
export function saveLabelled(picture, paragraphs, fileName, { scale, paper, ink }) {
  const canvas = element("canvas");
  const context = canvas.getContext("2d");
  const font = `${FONT_SIZE * scale}px system-ui, sans-serif`;
  context.font = font;
  const lines = paragraphs.flatMap((text) => wrapped(context, text, picture.width));
  const margin = MARGIN * scale;
  const top = Math.round(1.5 * margin + lines.length * LINE_HEIGHT * scale);
  canvas.width = picture.width + 2 * margin;
  canvas.height = top + picture.height + margin;

  context.fillStyle = paper;
  context.fillRect(0, 0, canvas.width, canvas.height);
  Object.assign(context, { font, fillStyle: ink, textBaseline: "top" });
  for (const [row, line] of lines.entries())
    context.fillText(line, margin, margin + row * LINE_HEIGHT * scale);
  context.drawImage(picture, margin, top);
  const download = `${fileName.replace(/[^\p{L}\p{N}_]+/gu, "-")}.png`;
  element("a", { href: canvas.toDataURL(), download }).click();
}

/** Break a text into lines that fit some width in the context's font. */
function wrapped(context, text, width) {
  const lines = [];
  for (const word of text.split(" ")) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length && context.measureText(longer).width <= width) lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  return lines;
}
