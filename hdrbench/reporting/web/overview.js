// What spans several datasets: the summary of a suite's tracks, and sweeps.
import { axis, drawChart, legendHeight } from "page/charts.js";
import { axisTitle, DATA, named, seriesStyle } from "page/data.js";
import { button, byId, element } from "page/dom.js";
import { update, view, watch } from "page/state.js";
import { table } from "page/tables.js";

const SWEEP_HEIGHT = 280;

/** Show the suites and the sweeps. A sweep's chart follows the chosen metric. */
export function startOverview() {
  byId("suites").append(...DATA.suites.map(suiteSection));
  for (const sweep of DATA.sweeps) {
    const chart = element("div");
    const numbers = sweep.table ? table(sweep.table, sweep.title) : "";
    const halves = element("div", { class: "halves" }, numbers, chart);
    byId("sweeps").append(element("section", {}, element("h2", {}, sweep.title), halves));
    watch(["metric"], () => drawSweep(chart, sweep));
  }
}

function suiteSection(suite) {
  const [corner, ...tracks] = suite.headings;
  const headings = [corner, ...tracks.map((track) => button(track, () => openTrack(track)))];
  const caption = `${suite.caption} Choose a track's name to open it.`;
  return element(
    "section",
    {},
    element("h2", {}, suite.title),
    table({ ...suite, headings, caption }, suite.title),
  );
}

function openTrack(name) {
  update({ dataset: name });
  byId("heading").scrollIntoView();
  byId("metric").focus({ preventScroll: true });
}

function drawSweep(container, sweep) {
  const metric = named(sweep.metrics, view.metric) ?? sweep.metrics[0];
  if (!metric) return;
  const places = sweep.values ?? sweep.ticks;
  const datasets = sweep.series.map((label, number) => ({
    label,
    data: metric.means[number].map((y, index) => ({ x: places[index], y })),
    ...seriesStyle(number),
  }));
  const numeric = sweep.geometric ? "logarithmic" : "linear";
  const x = axis(sweep.key, { type: sweep.values ? numeric : "category" });
  const height = SWEEP_HEIGHT + legendHeight(container, datasets.length);
  drawChart(container, `${sweep.title}: mean ${metric.quantity}`, height, {
    type: "line",
    data: { datasets },
    options: { scales: { x, y: axis(axisTitle(metric)) } },
  });
}
