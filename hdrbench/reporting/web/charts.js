const PALETTE = ["#e8590c", "#1c7ed6", "#2f9e44", "#ae3ec9", "#f2b705", "#0ca6b5", "#d6336c", "#5f3dc4", "#82a31a", "#a5683a", "#f783ac", "#74c0fc"];
const $ = (id) => document.getElementById(id);

// Text goes in as nodes, and never as markup.
function add(parent, tag, attributes = {}, ...children) {
  const node = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return parent.appendChild(node);
}

function colourOf(dataset, index) {
  const method = dataset.methods[index];
  return method.name === "linear" ? "#7b8494" : method.ranked ? PALETTE[index % PALETTE.length] : "#b9bfc9";
}

const isFinite = (value) => typeof value === "number";
const shown = (value, metric) => value === null ? "–" : isFinite(value) ? value.toFixed(metric.decimals) : value.replace("Infinity", "∞");
const shortened = (text, room) => text.length > room ? text.slice(0, room - 1) + "…" : text;

function scale(values, from, to, margin = 0.06) {
  let low = values.reduce((a, b) => Math.min(a, b), Infinity), high = values.reduce((a, b) => Math.max(a, b), -Infinity);
  const extra = (high - low) * margin || Math.abs(high) * 0.05 || 1;
  low -= extra, high += extra;
  const place = (value) => from + (value - low) / (high - low) * (to - from);
  const unit = 10 ** Math.floor(Math.log10((high - low) / 3));
  const step = unit * [1, 2, 5, 10].find((size) => (high - low) / (unit * size) < 7);
  place.ticks = [];
  for (let count = Math.ceil(low / step); count * step <= high; count++) place.ticks.push(+(count * step).toPrecision(10));
  return Object.assign(place, { low, high });
}

function canvasFor(id, width, height) {
  $(id).replaceChildren();
  $(id).setAttribute("viewBox", `0 0 ${width} ${height}`);
  return $(id);
}

function gridDown(svg, x, ticks, top, bottom, text = String) {
  for (const tick of ticks) {
    add(svg, "line", { class: "grid", x1: x(tick), x2: x(tick), y1: top, y2: bottom });
    add(svg, "text", { class: "faint", x: x(tick), y: bottom + 15, "text-anchor": "middle" }, text(tick));
  }
}

function gridAcross(svg, y, left, right) {
  for (const tick of y.ticks) {
    add(svg, "line", { class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick) });
    add(svg, "text", { class: "faint", x: left - 7, y: y(tick) + 4, "text-anchor": "end" }, String(tick));
  }
}

const chartHeight = (dataset) => Math.max(150, 56 + 25 * dataset.methods.length);

function drawRanking(dataset, metric) {
  const sign = metric.better === "lower" ? 1 : -1;
  const rows = dataset.methods.map((method, index) => ({ ...method, index, ...metric.standings[index] }));
  const scored = (row) => row.ranked && row.mean != null;
  rows.sort((a, b) => scored(b) - scored(a) || sign * (a.mean - b.mean) || 0);
  const height = chartHeight(dataset), svg = canvasFor("ranking", 750, height), pitch = (height - 50) / rows.length;
  const y = (row) => 26 + pitch * (row + 0.5), right = 565 - 11 * metric.groups.length;
  const plotted = rows.filter((row) => row.ranked && isFinite(row.mean));
  const x = scale(plotted.flatMap((row) => [row.mean - row.interval, row.mean + row.interval]), 195, right);
  if (plotted.length) gridDown(svg, x, x.ticks, 24, height - 22);
  for (const [text, at] of [["mean", 635], ["± 95%", 685], ["W–T–L", 750]]) add(svg, "text", { class: "faint", x: at, y: 14, "text-anchor": "end" }, text);
  rows.forEach((row, place) => {
    const colour = colourOf(dataset, row.index), level = y(place);
    const write = (text, at, more = {}) => add(svg, "text", { x: at, y: level + 4.5, "text-anchor": "end", ...more }, text);
    const weight = { "font-weight": row.place === 1 ? 700 : 400, opacity: row.ranked ? 1 : 0.55 };
    add(write(shortened(row.label, 27), 183, weight), "title", {}, row.label);
    write(row.failed ? "failed" : shown(row.mean ?? null, metric), 635, weight);
    write(shown(row.interval ?? null, metric), 685, { class: "faint" });
    write(row.record?.join("–") ?? "", 750, { class: "faint" });
    if (!row.ranked && !row.failed) write("sees the reference; not ranked", right, { class: "faint" });
    if (!plotted.includes(row)) return;
    const ends = { x1: x(row.mean - row.interval), x2: x(row.mean + row.interval), y1: level, y2: level };
    add(svg, "line", { ...ends, stroke: colour, "stroke-width": 7, "stroke-linecap": "round", opacity: 0.28 });
    add(svg, "circle", { cx: x(row.mean), cy: level, r: 5, fill: colour });
  });
  metric.groups.forEach((group, number) => {
    const levels = group.map((index) => y(rows.findIndex((row) => row.index === index))), at = right + 20 + 11 * number;
    add(svg, "line", { class: "group", x1: at, x2: at, y1: Math.min(...levels), y2: Math.max(...levels), stroke: "#344054", "stroke-width": 2 });
    for (const level of levels) add(svg, "circle", { cx: at, cy: level, r: 3.2, fill: "#344054" });
  });
  const joined = metric.groups.length ? " Methods on one vertical line do not differ significantly." : "";
  $("ranking-hint").textContent = `${metric.heading}, n = ${metric.count}. Wins, ties and losses are against linear.${joined}`;
}

function drawTime(dataset, metric) {
  const height = chartHeight(dataset), svg = canvasFor("time", 485, height);
  const points = dataset.methods.map((method, index) => ({ ...method, index, mean: metric.standings[index]?.mean }))
    .filter((point) => point.ranked && isFinite(point.mean));
  const timed = points.filter((point) => point.seconds), floor = points.find((point) => point.name === "linear");
  if (!timed.length) return add(svg, "text", { class: "faint", x: 0, y: 20 }, "The controls are not timed.");
  const stops = timed.map((point) => Math.log10(point.seconds));
  const x = scale([Math.floor(Math.min(...stops)), Math.ceil(Math.max(...stops))], 48, 475, 0.04);
  const y = scale([...timed, floor ?? timed[0]].map((point) => point.mean), height - 38, 8, 0.1);
  const duration = (power) => power < 0 ? `${+(10 ** (power + 3)).toPrecision(1)} ms` : `${10 ** power} s`;
  gridDown(svg, x, x.ticks.filter(Number.isInteger), 8, height - 38, duration);
  gridAcross(svg, y, 48, 475);
  add(svg, "text", { class: "faint", x: 262, y: height - 4, "text-anchor": "middle" }, "time a frame");
  if (floor) {
    add(svg, "line", { x1: 48, x2: 475, y1: y(floor.mean), y2: y(floor.mean), stroke: "#7b8494", "stroke-dasharray": "4 4" });
    add(svg, "text", { class: "faint", x: 475, y: y(floor.mean) - 4, "text-anchor": "end" }, "linear");
  }
  const taken = [];
  for (const point of timed) {
    const cx = x(Math.log10(point.seconds)), cy = y(point.mean), name = shortened(point.label, 24), width = 6.6 * name.length;
    add(add(svg, "circle", { cx, cy, r: 5, fill: colourOf(dataset, point.index) }), "title", {}, point.label);
    const spots = [4, -8, 16, -20, 28].flatMap((down) => [[cx + 9, cy + down], [cx - 9 - width, cy + down]]);
    const clear = ([left, top]) => left > 48 && left + width < 490 && taken.every(([l, t, w]) => Math.abs(t - top) > 12 || left > l + w || l > left + width);
    const [left, top] = spots.find(clear) ?? spots[0];
    taken.push([left, top, width]);
    add(svg, "text", { x: left < cx ? cx - 9 : left, y: top, "font-size": 12, "text-anchor": left < cx ? "end" : "start" }, name);
  }
}

function drawCurves(dataset, metricIndex, scene, frame) {
  const index = scene.curves[metricIndex] ? metricIndex : scene.curves.findIndex(Boolean);
  const curves = (scene.curves[index] ?? []).map((values, method) => ({ values, method }))
    .filter(({ values, method }) => dataset.methods[method].ranked && values.some(isFinite));
  const svg = canvasFor("curves", 1310, curves.length ? 250 : 1);
  $("legend").replaceChildren();
  $("curves-hint").textContent = curves.length ? `${dataset.metrics[index].heading} in ${scene.name}. A jagged line is flicker.` : "No values by frame.";
  if (!curves.length) return;
  const x = scale([0, scene.size[2] - 1], 55, 1300, 0.005), y = scale(curves.flatMap(({ values }) => values.filter(isFinite)), 225, 8);
  gridDown(svg, x, x.ticks.filter((tick) => Number.isInteger(tick) && tick >= 0), 8, 225);
  gridAcross(svg, y, 55, 1300);
  if (frame) add(svg, "line", { x1: x(frame.number), x2: x(frame.number), y1: 8, y2: 225, stroke: "#1b2130", "stroke-dasharray": "3 3" });
  for (const { values, method } of curves) {
    const step = (value, at) => isFinite(value) ? `${isFinite(values[at - 1]) ? "L" : "M"}${x(at).toFixed(1)} ${y(value).toFixed(1)}h0` : "";
    const style = { fill: "none", stroke: colourOf(dataset, method), "stroke-width": values.length > 1 ? 1.8 : 9, "stroke-linecap": "round" };
    add(svg, "path", { d: values.map(step).join(""), ...style });
    add($("legend"), "span", { style: `--colour: ${style.stroke}` }, dataset.methods[method].label);
  }
}
