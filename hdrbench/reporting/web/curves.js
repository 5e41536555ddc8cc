// The chart of the chosen metric, frame by frame. A click on it opens that frame in the viewer.
import { axis, clearChart, drawChart, INK, legendHeight } from "page/charts.js";
import { axisTitle, detailsOf, frameWord, methodStyle } from "page/data.js";
import { byId } from "page/dom.js";
import { chosen, update, view, watch } from "page/state.js";

const HEIGHT = 260;
const MOST_WITH_POINTS = 40; // frames

let chart = null;

/** Keep the chart in step with the view. */
export function startCurves() {
  watch(["dataset", "metric", "scene"], showCurves);
  watch(["frame"], () => chart?.draw());
}

async function showCurves({ dataset, metric, scene }) {
  chart = null;
  clearChart(byId("curves-chart"));
  byId("curves").hidden = !(metric && scene.length > 1);
  if (byId("curves").hidden) return;
  const details = await detailsOf(dataset, scene);
  if (chosen().scene !== scene || chosen().metric !== metric) return;

  const curves = details.curves[dataset.metrics.indexOf(metric)];
  const word = frameWord(scene);
  const note = byId("curves-note");
  if (curves === "omitted") {
    note.textContent = `This file has no room for the curves of ${metric.name}. hdrbench view shows them.`;
  } else if (!curves) {
    note.textContent = `${metric.name} has no value for a single ${word} of ${scene.name}.`;
  } else {
    note.textContent = `${metric.quantity} of each ${word} of ${scene.name}. Click the chart to see that ${word}.`;
    chart = draw(dataset, metric, scene, curves);
  }
}

function draw(dataset, metric, scene, curves) {
  const container = byId("curves-chart");
  const series = (method, values) => ({
    label: method.label,
    data: values.map((y, x) => ({ x, y: Number.isFinite(y) ? y : null })),
    hidden: method.seesReference, // it would flatten the others; its legend shows it
    borderWidth: 1.8,
    pointRadius: scene.length > MOST_WITH_POINTS ? 0 : 2,
    ...methodStyle(dataset, method),
  });
  const datasets = dataset.methods.flatMap((method, index) =>
    curves[index] ? [series(method, curves[index])] : [],
  );
  const name = `${dataset.name}, ${scene.name}: ${metric.quantity} by ${frameWord(scene)}`;
  return drawChart(container, name, HEIGHT + legendHeight(container, datasets.length), {
    type: "line",
    data: { datasets },
    plugins: [{ id: "marker", afterDatasetsDraw: markFrame }],
    options: {
      interaction: { mode: "nearest", intersect: false },
      onClick: (event) => update({ frame: event.chart.scales.x.getValueForPixel(event.x) }),
      scales: {
        x: axis(frameWord(scene), { type: "linear", min: 0, max: scene.length - 1, ticks: { precision: 0 } }),
        y: axis(axisTitle(metric).split(", ")),
      },
    },
  });
}

function markFrame({ ctx, scales, chartArea }) {
  ctx.fillStyle = INK;
  ctx.fillRect(scales.x.getPixelForValue(view.frame) - 0.5, chartArea.top, 1, chartArea.height);
}
