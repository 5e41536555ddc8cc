// What all charts share. Chart.js draws them.
import { button, element } from "page/dom.js";
import { saveLabelled } from "page/saving.js";

const PIXEL_RATIO = Math.max(2, devicePixelRatio); // so that saved and printed charts are sharp
const LEGEND_ITEM_WIDTH = 110;
const LEGEND_ROW_HEIGHT = 22;
export const INK = "#1b2130";

Object.assign(Chart.defaults, {
  animation: false,
  maintainAspectRatio: false,
  devicePixelRatio: PIXEL_RATIO,
  color: "#475467",
});
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
Chart.defaults.plugins.legend.position = "bottom";
Object.assign(Chart.defaults.plugins.legend.labels, { boxWidth: 18, boxHeight: 2 });

/** Remove the chart that a container holds, if any. */
export function clearChart(container) {
  const canvas = container.querySelector("canvas");
  if (canvas) Chart.getChart(canvas).destroy();
  container.replaceChildren();
}

/** Draw a chart with a button that saves it. `name` is its accessible name, and the saved picture's heading. */
export function drawChart(container, name, height, configuration) {
  clearChart(container);
  const canvas = element("canvas", { role: "img", "aria-label": name });
  const save = () => saveLabelled(canvas, [name], name, { scale: PIXEL_RATIO, paper: "white", ink: INK });
  container.append(
    element("div", { class: "chart", style: `--height: ${height}px` }, canvas),
    button("Save chart", save, { class: "save", "aria-label": `Save chart: ${name}` }),
  );
  return new Chart(canvas, configuration);
}

/** Estimate the height of a legend, so that it does not squeeze its chart on a narrow screen. */
export function legendHeight(container, series) {
  return LEGEND_ROW_HEIGHT * Math.ceil((series * LEGEND_ITEM_WIDTH) / container.clientWidth);
}

/** The options of an axis with a title. */
export const axis = (text, options = {}) => ({ title: { display: true, text }, ...options });
