// The chosen metric's table, and its chart of intervals.
import { axis, clearChart, drawChart } from "page/charts.js";
import { digits, direction, methodStyle, withUnit } from "page/data.js";
import { byId } from "page/dom.js";
import { table } from "page/tables.js";

const ROW_HEIGHT = 31;
const AXIS_HEIGHT = 100;
const LABEL_LINE = /.{1,20}/gu; // a long name takes several lines, and is never cut short
const TRANSLUCENT = "55"; // the alpha of an interval's bar, in hexadecimal

/** Show the methods' means. A metric with no direction is not ranked. */
export function showRanking({ dataset, metric }) {
  byId("ranking").hidden = !metric;
  if (!metric) return;
  byId("ranking-title").textContent = `${metric.sign ? "Ranking by" : "Means of"} ${metric.quantity}`;
  byId("meaning").textContent = `${metric.name}: ${direction(metric)}. ${metric.summary}`;
  const notes = metric.name === dataset.leading ? [dataset.sensitivity] : [];
  byId("ranking-table").replaceChildren(table({ ...metric.table, notes }, `Means of ${metric.quantity}`));
  drawIntervals(dataset, metric);
}

/** The methods of the chart. Differences from the baseline are paired, and so say more than means do. */
function plotted(dataset, metric) {
  const scored = dataset.methods
    .map((method, index) => ({ method, ...metric.standings[index] }))
    .filter(({ method, mean }) => method.ranked && Number.isFinite(mean))
    .sort((a, b) => metric.sign * (b.mean - a.mean));
  const paired = scored.some(({ difference }) => difference);
  if (!paired) return { paired, rows: scored };
  return {
    paired,
    rows: scored.map(({ method, difference }) => ({ method, mean: 0, interval: 0, ...difference })),
  };
}

function drawIntervals(dataset, metric) {
  const container = byId("ranking-chart");
  const { paired, rows } = plotted(dataset, metric);
  if (!rows.length) return clearChart(container);
  const labels = rows.map(({ method }) => method.label.match(LABEL_LINE));
  const colours = rows.map(({ method }) => methodStyle(dataset, method).borderColor);
  const means = {
    type: "line",
    data: rows.map(({ mean }) => mean),
    showLine: false,
    pointRadius: 5,
    backgroundColor: colours,
  };
  const intervals = {
    data: rows.map(({ mean, interval }) => [mean - interval, mean + interval]),
    backgroundColor: colours.map((colour) => colour + TRANSLUCENT),
    barThickness: 8,
  };
  const describe = ({ dataIndex }) => {
    const { mean, interval } = rows[dataIndex];
    return `${withUnit(mean, metric, paired)} ± ${digits(interval, metric)}`;
  };
  const quantity = paired ? `${metric.quantity} minus ${dataset.versus}` : metric.quantity;
  const hasIntervals = rows.some(({ interval }) => interval);
  const title = [quantity, hasIntervals ? `95% intervals; ${direction(metric)}` : direction(metric)];
  const height =
    AXIS_HEIGHT + ROW_HEIGHT * rows.length * Math.max(1, ...labels.map((lines) => lines.length / 1.5));
  drawChart(container, `${dataset.name}: ${quantity}, mean of ${metric.count} scenes`, height, {
    type: "bar",
    data: { labels, datasets: [means, intervals] },
    options: {
      indexAxis: "y",
      scales: {
        x: axis(title, { beginAtZero: paired, grace: "5%" }),
        y: { ticks: { autoSkip: false }, grid: { display: false } },
      },
      plugins: { legend: { display: false }, tooltip: { callbacks: { label: describe } } },
    },
  });
}
