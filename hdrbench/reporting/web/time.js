// The chart of quality against time.
import { axis, drawChart, legendHeight } from "page/charts.js";
import { axisTitle, methodStyle, withUnit } from "page/data.js";
import { byId } from "page/dom.js";

const HEIGHT = 300;
const MARKERS = ["circle", "rect", "triangle", "rectRot"];
const TIME_MARGIN = 1.5; // a factor on both ends of the axis

/** Plot each timed method. Better is always up, so a metric with no direction has no such chart. */
export function showTime({ dataset, metric }) {
  const scored = dataset.methods
    .map((method, index) => ({ method, y: metric?.standings[index]?.mean }))
    .filter(({ method, y }) => method.ranked && Number.isFinite(y));
  const timed = scored.filter(({ method }) => method.seconds);
  byId("time").hidden = !(metric?.sign && timed.length);
  if (byId("time").hidden) return;
  byId("time-note").textContent =
    "Higher up is better. Time includes any training on the clip. Controls and stored scores are not timed.";

  const seconds = timed.map(({ method }) => method.seconds);
  const min = 10 ** Math.floor(Math.log10(Math.min(...seconds) / TIME_MARGIN));
  const max = 10 ** Math.ceil(Math.log10(Math.max(...seconds) * TIME_MARGIN));
  const datasets = timed.map(({ method, y }) => ({
    label: method.label,
    data: [{ x: method.seconds, y }],
    pointRadius: 6,
    pointStyle: MARKERS[method.number % MARKERS.length],
    ...methodStyle(dataset, method),
  }));
  const baseline = scored.find(({ method }) => method.name === dataset.versus && !method.seconds);
  if (baseline) {
    const line = { showLine: true, pointRadius: 0, pointStyle: "line", borderWidth: 1.5 };
    const data = [min, max].map((x) => ({ x, y: baseline.y }));
    datasets.push({ label: baseline.method.label, data, ...line, ...methodStyle(dataset, baseline.method) });
  }

  const container = byId("time-chart");
  const describe = ({ dataset: series, raw }) =>
    `${series.label}: ${withUnit(raw.y, metric)}, ${raw.x.toPrecision(2)} s`;
  drawChart(
    container,
    `${dataset.name}: ${metric.quantity} against time`,
    HEIGHT + legendHeight(container, datasets.length),
    {
      type: "scatter",
      data: { datasets },
      options: {
        scales: {
          x: axis("Seconds for a frame", { type: "logarithmic", min, max, ticks: { callback: powersOfTen } }),
          y: axis(axisTitle(metric), { reverse: metric.sign < 0, grace: "10%" }),
        },
        plugins: {
          legend: { labels: { usePointStyle: true, boxHeight: 8 } },
          tooltip: { callbacks: { label: describe } },
        },
      },
    },
  );
}

function powersOfTen(value) {
  const rounded = Number(value.toPrecision(3));
  return rounded.toExponential().startsWith("1e") ? String(rounded) : null;
}
