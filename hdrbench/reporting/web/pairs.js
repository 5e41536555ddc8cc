// The difference of any two methods, with its corrected p.
import { DATA, digits, direction, NO_VALUE, named, withUnit } from "page/data.js";
import { byId } from "page/dom.js";
import { view } from "page/state.js";
import { table } from "page/tables.js";

const SMALLEST_P = 0.001;

/** Describe the chosen pair in a sentence. */
export function showPair({ dataset, metric }) {
  if (!metric) return;
  const [first, second] = [view.first, view.second].map((name) => named(dataset.methods, name));
  const pair = lookUp(metric)(dataset.methods.indexOf(first), dataset.methods.indexOf(second));
  if (first === second) byId("pair").textContent = "Choose two different methods.";
  else if (!pair)
    byId("pair").textContent = `${first.label} or ${second.label} has no mean of ${metric.name}.`;
  else byId("pair").textContent = sentence(first, second, pair, metric);
}

/** Lay out all pairs in a table. */
export function showPairTable({ dataset, metric }) {
  byId("pairs").hidden = !metric?.pairs.length;
  if (byId("pairs").hidden) return;
  const find = lookUp(metric);
  const methods = [...dataset.methods.entries()].filter(([index]) => metric.standings[index]);
  const cell = (pair) => {
    if (!pair) return [NO_VALUE];
    const wins = isSignificant(pair) && metric.sign * pair.mean > 0;
    return [digits(pair.mean, metric, true), "", wins ? 1 : 0, pair.p === null ? "" : pText(pair.p)];
  };
  const layout = {
    headings: ["method", ...methods.map(([, method]) => method.label)],
    rows: methods.map(([row, method]) => [
      [method.label],
      ...methods.map(([column]) => cell(find(row, column))),
    ]),
    caption:
      `The row's mean ${metric.quantity} minus the column's; ${direction(metric)}. Each p is that of a paired ` +
      "t-test, with Bonferroni's correction for all pairs of ranked methods. Bold: the row is significantly better.",
    notes: metric.anova
      ? [`Whether any of the methods differ at all (ANOVA, not a pair's test). ${metric.anova}`]
      : [],
  };
  byId("pair-table").replaceChildren(table(layout, "Differences of all pairs"));
}

/** Make a function that finds the pair of two methods' indices, in either order. */
function lookUp(metric) {
  const pairs = new Map();
  for (const [first, second, mean, interval, p] of metric.pairs) {
    pairs.set(`${first} ${second}`, { mean, interval, p });
    pairs.set(`${second} ${first}`, { mean: -mean, interval, p });
  }
  return (first, second) => pairs.get(`${first} ${second}`);
}

const isSignificant = (pair) => pair.p !== null && pair.p < DATA.alpha;
const pText = (p) => (p < SMALLEST_P ? `p < ${SMALLEST_P}` : `p = ${p.toFixed(3)}`);

function sentence(first, second, pair, metric) {
  const interval =
    pair.interval === null ? "" : ` ± ${digits(pair.interval, metric)} (95% interval, uncorrected)`;
  const difference = `${first.label} minus ${second.label} in ${metric.name}: ${withUnit(pair.mean, metric, true)}${interval}.`;
  if (pair.p === null) {
    return `${difference} Not tested: a test needs two ranked methods, three scenes and a metric with a direction.`;
  }
  const better = metric.sign * pair.mean > 0 ? first : second;
  const verdict = isSignificant(pair)
    ? `${better.label} is significantly better`
    : "no significant difference";
  return `${difference} Corrected ${pText(pair.p)} over ${metric.count} scenes: ${verdict}.`;
}
