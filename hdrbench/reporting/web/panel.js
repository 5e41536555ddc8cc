// One labelled picture of the viewer.
import { element } from "page/dom.js";
import { drawOutline, errorMap, exposed, heated } from "page/pixels.js";
import { TOP_CODE } from "page/tracks.js";

const LUMINANCE = [0.2126, 0.7152, 0.0722]; // of Rec.709

/** A subject's caption and canvas. `content` is what it shows now, or null while it shows a message. */
export class Panel {
  content = null;

  constructor(subject, colour, format) {
    this.subject = subject;
    this.format = format;
    this.canvas = element("canvas", { role: "img", "aria-label": subject.label });
    this.score = element("span", { class: "score" });
    this.readout = element("p", { class: "readout" });
    this.trouble = element("p", { class: "trouble" });
    const caption = element("figcaption", {}, element("b", {}, subject.label), this.score);
    const window = element("div", { class: "window" }, this.canvas, this.trouble, this.readout);
    this.figure = element("figure", { style: `--colour: ${colour}` }, caption, window);
  }

  /**
   * Show a `frame` multiplied by `gain`, with an `outline` if one is given. With a `reference`, or with
   * errors that were `stored` with the run, show its error map instead.
   */
  show(content) {
    this.content = content;
    this.trouble.textContent = "";
    this.paint(this.canvas, this.format);
  }

  /** Show a message in place of a picture. */
  explain(message) {
    this.content = null;
    this.trouble.textContent = message;
  }

  /** Draw the content on any canvas, in some format of screens.js. */
  paint(canvas, format) {
    const { frame, gain, outline, reference, stored } = this.content;
    const errors = reference ? errorMap(frame, reference) : stored;
    const pixels = errors ? heated(errors, format) : exposed(frame, gain, format);
    if (outline) drawOutline(pixels, outline, format);
    if (canvas.width !== frame.width || canvas.height !== frame.height) {
      Object.assign(canvas, { width: frame.width, height: frame.height });
    }
    format.show(canvas, pixels);
  }

  /** Print the light at a point, given as shares of the picture's sides. Null removes it. */
  read(point, unit) {
    this.readout.textContent = point && this.content ? describe(this.content.frame, point, unit) : "";
  }
}

function describe(frame, point, unit) {
  const column = Math.min(Math.floor(point.x * frame.width), frame.width - 1);
  const row = Math.min(Math.floor(point.y * frame.height), frame.height - 1);
  const start = (row * frame.width + column) * frame.channels;
  const samples = [start, start + 1, start + 2];
  const rgb = samples.map((at) => frame.exact?.[at] ?? frame.light[frame.codes[at]]);
  const luminance = rgb.reduce((sum, value, channel) => sum + LUMINANCE[channel] * value, 0);
  const number = (value) => Number(value.toPrecision(frame.exact ? 4 : 2));
  const values = `${number(luminance)} ${unit}\nRGB ${rgb.map(number).join(", ")}`;
  if (frame.exact) return `${values} at ${column}, ${row}`;
  return `${samples.some((at) => frame.codes[at] === TOP_CODE) ? "≥" : "≈"} ${values}`;
}
