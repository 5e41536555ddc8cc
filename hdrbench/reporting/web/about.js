// The parts that depend only on the dataset: its heading, all its means, the meanings of names, and the notes.
import { direction } from "page/data.js";
import { byId, element } from "page/dom.js";
import { table } from "page/tables.js";

/** Show them for the chosen dataset. */
export function showDataset({ dataset }) {
  document.title = `${dataset.name} · hdrbench`;
  byId("name").textContent = dataset.name;
  byId("title").textContent = dataset.title.replace(`${dataset.name}: `, "");
  byId("means").replaceChildren(table(dataset.means, "Means of all metrics"));
  byId("tags").replaceChildren(dataset.tags ? table(dataset.tags, "Differences by tag") : "");
  define(
    "metric-meanings",
    dataset.metrics.map((metric) => [metric.name, metricMeaning(metric)]),
  );
  define(
    "method-meanings",
    dataset.methods.map((method) => [method.label, methodMeaning(method)]),
  );
  byId("notes").replaceChildren(...dataset.notes.map((note) => element("li", {}, note)));
  byId("provenance").textContent = `${dataset.title}. ${dataset.provenance}`;
}

function define(id, terms) {
  byId(id).replaceChildren(
    ...terms.flatMap(([term, meaning]) => [element("dt", {}, term), element("dd", {}, meaning)]),
  );
}

const metricMeaning = (metric) => `${metric.quantity}; ${direction(metric)}. ${metric.summary}`;

function methodMeaning(method) {
  const summary = method.summary || "It has no description";
  return method.seesReference ? `${summary}. It sees the reference, so it is not ranked.` : summary;
}
