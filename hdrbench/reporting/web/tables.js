// Tables. Those from Python have `headings`, `rows`, a `caption` and `notes`.
import { element } from "page/dom.js";

const WIDEST_TRAILER = 24; // characters
const PRINTED_WIDTH = 900; // in CSS pixels, somewhat less than a sheet on its side has

/**
 * Make a table, followed by its caption and notes.
 *
 * A cell is [text, raised marks, place, details], and the first of a row names it. A heading, or a cell's
 * text, may be a node.
 */
export function table({ headings, rows, caption, notes = [] }, name) {
  const head = element("tr", {}, ...headings.map((heading) => element("th", { scope: "col" }, heading)));
  // Marks and details take the same room down a column, so that the numbers before them line up.
  const widths = headings.map((_, place) => Math.max(0, ...rows.map((row) => trailerLength(row[place]))));
  const body = rows.map(([[rowName], ...cells]) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, rowName),
      ...cells.map((content, place) => cell(content, widths[place + 1])),
    ),
  );
  const grid = element("table", {}, element("thead", {}, head), element("tbody", {}, ...body));
  const scroller = element("div", { class: "scroll", role: "region", "aria-label": name, tabindex: 0 }, grid);
  const hints = [caption, ...notes].filter(Boolean).map((text) => element("p", { class: "hint" }, text));
  return element("div", {}, scroller, ...hints);
}

/** Let wide tables shrink on paper, so that none loses a column. */
export function fitTablesToPaper() {
  for (const grid of document.querySelectorAll("table")) {
    grid.style.setProperty("--print-scale", 1);
    grid.style.width = "min-content";
    const scale = Math.min(1, PRINTED_WIDTH / grid.offsetWidth);
    grid.style.width = "";
    grid.style.setProperty("--print-scale", scale);
  }
}

const trailerLength = ([, raised = "", , details = ""]) => raised.length + details.length;

function cell([text, raised = "", place = 0, details = ""], trailerWidth) {
  const node = element("td", {}, element("span", { class: `place${place}` }, text));
  if (trailerWidth) {
    const style = `min-width: ${Math.min(trailerWidth + 1, WIDEST_TRAILER)}ch`;
    node.append(element("small", { style }, element("sup", {}, raised), ` ${details}`));
  }
  return node;
}
