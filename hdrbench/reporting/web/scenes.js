// The table of each scene's scores, which can show and sort the gains over the baseline.
import { axisTitle, digits } from "page/data.js";
import { button, byId, element } from "page/dom.js";
import { update, view, watch } from "page/state.js";
import { table } from "page/tables.js";

const BY_NAME = "(scene)";

let rowsByScene = new Map();

/** Keep the table in step with the view. */
export function startScenes() {
  watch(["dataset", "metric", "gain", "sort", "ascending"], showScenes);
  watch(["scene"], markChosen);
}

function showScenes({ dataset, metric }) {
  byId("scenes").hidden = !metric;
  if (!metric) return;
  const baseline = dataset.methods.findIndex((method) => method.name === dataset.versus);
  byId("gain-choice").hidden = baseline < 0 || !metric.sign;
  byId("gain-name").textContent = `Show and sort by the gain over ${dataset.versus}`;
  const asGains = view.gain && !byId("gain-choice").hidden;

  const rows = dataset.scenes.map((scene, index) => {
    const scores = metric.values[index].map((value) => Number(value ?? Number.NaN));
    return {
      scene,
      values: asGains ? scores.map((score) => metric.sign * (score - scores[baseline])) : scores,
    };
  });
  const columns = [{ name: BY_NAME, label: "scene" }, ...dataset.methods];
  const sorted = columns.findIndex((column) => column.name === view.sort);
  if (sorted >= 0) rows.sort(comparison(sorted - 1));

  const shown = asGains
    ? `The gain in ${metric.quantity} over ${dataset.versus}, positive where the method is better`
    : axisTitle(metric);
  const layout = {
    headings: columns.map((column, index) => button(column.label, () => sortBy(column.name, index))),
    rows: rows.map(({ scene, values }) => [
      [element("button", { type: "button" }, scene.name)],
      ...cells(dataset, metric, values, asGains),
    ]),
    caption: `${shown}. Choose a heading to sort, or a scene to see it.`,
  };
  byId("scene-table").replaceChildren(table(layout, "Scores of each scene"));
  const grid = byId("scene-table").querySelector("table");
  grid.rows[0].cells[sorted]?.setAttribute("aria-sort", view.ascending ? "ascending" : "descending");
  rowsByScene = new Map(rows.map(({ scene }, index) => [scene.name, grid.tBodies[0].rows[index]]));
  // A click on a scene's button, from the keyboard too, arrives at its row.
  for (const [name, row] of rowsByScene) row.addEventListener("click", () => openScene(name));
  markChosen();
}

/** A scene's cells, with the best of the ranked methods marked. */
function cells(dataset, metric, values, asGains) {
  const sign = asGains ? 1 : metric.sign;
  const competes = (value, index) => sign !== 0 && dataset.methods[index].ranked && !Number.isNaN(value);
  const best = Math.max(...values.filter(competes).map((value) => sign * value));
  return values.map((value, index) => {
    const isBest = competes(value, index) && sign * value === best;
    return [digits(value, metric, asGains), "", isBest ? 1 : 0];
  });
}

/** Compare rows by one method's values, or by name for -1. Rows with no value come last either way. */
function comparison(method) {
  const sign = view.ascending ? 1 : -1;
  if (method < 0) return (a, b) => sign * a.scene.name.localeCompare(b.scene.name, "en", { numeric: true });
  return ({ values: a }, { values: b }) =>
    Number.isNaN(a[method]) - Number.isNaN(b[method]) || sign * (a[method] - b[method]) || 0;
}

function sortBy(name, column) {
  update({ sort: name, ascending: name === view.sort ? !view.ascending : name === BY_NAME });
  byId("scene-table").querySelectorAll("thead button")[column].focus(); // the table was made anew
}

function openScene(name) {
  update({ scene: name });
  byId("viewer").scrollIntoView();
  byId("viewer").focus({ preventScroll: true });
}

function markChosen() {
  for (const [name, row] of rowsByScene) row.setAttribute("aria-current", name === view.scene);
}
