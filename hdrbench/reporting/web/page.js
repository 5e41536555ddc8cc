const DATA = JSON.parse($("data").textContent);
const stored = document.querySelectorAll("script.frames");
DATA.datasets.flatMap((d) => d.scenes).forEach((scene, index) => scene.frames = JSON.parse(stored[index].textContent));
const state = { frame: 0, sorted: null, descending: false };
const dataset = () => DATA.datasets[$("dataset").selectedIndex];
const metric = () => dataset().metrics[$("metric").selectedIndex];
const scene = () => dataset().scenes[$("scene").selectedIndex];
const widest = (frames) => Math.max(0, ...frames.map((frame) => frame.spread));

function offer(id, names, chosen = 0) {
  $(id).replaceChildren(...names.map((name) => new Option(name)));
  $(id).selectedIndex = chosen;
}

function fill(id, headings) {
  $(id).replaceChildren();
  const row = add(add($(id), "thead"), "tr");
  return [headings.map((heading) => add(row, "th", {}, heading)), add($(id), "tbody")];
}

function drawScenes() {
  const { methods, scenes } = dataset(), sign = metric().better === "lower" ? -1 : 1;
  const [headings, body] = fill("scenes", ["scene", ...methods.map((method) => method.label)]);
  headings.forEach((heading, column) => {
    if (column === state.sorted) heading.ariaSort = state.descending ? "descending" : "ascending";
    heading.onclick = () => {
      Object.assign(state, { descending: column === state.sorted ? !state.descending : column > 0, sorted: column });
      drawScenes();
    };
  });
  const rows = scenes.map(({ name, values }, index) => ({ name, index, values: values[$("metric").selectedIndex] }));
  const order = (a, b) => state.sorted ? (a.values[state.sorted - 1] ?? -Infinity) - (b.values[state.sorted - 1] ?? -Infinity) || 0 : a.name.localeCompare(b.name);
  if (state.sorted !== null) rows.sort((a, b) => state.descending ? order(b, a) : order(a, b));
  for (const { name, index, values } of rows) {
    const row = add(body, "tr", { class: index === $("scene").selectedIndex ? "chosen" : "" });
    const ranked = (value, method) => metric().better && value !== null && methods[method].ranked;
    const best = Math.max(...values.filter(ranked).map((value) => sign * value));
    add(row, "td", {}, name);
    values.forEach((value, method) => add(row, "td", { class: ranked(value, method) && sign * value === best ? "place1" : "" }, shown(value, metric())));
    row.onclick = () => {
      $("scene").selectedIndex = index;
      openScene();
      $("viewer").scrollIntoView({ behavior: "smooth" });
    };
  }
}

function drawMeans() {
  const { methods, metrics } = dataset(), [, body] = fill("means", ["method", ...metrics.map((m) => m.heading)]);
  methods.forEach((method, index) => {
    const row = add(body, "tr");
    add(row, "td", {}, method.label);
    for (const column of metrics) {
      const { mean = null, place, letters = "" } = column.standings[index] ?? {};
      const room = Math.max(...column.standings.map((standing) => standing?.letters.length ?? 0));
      const cell = add(row, "td", { class: `place${place}` }, method.failed ? "failed" : shown(mean, column));
      add(cell, "sup", { style: `width: ${room + 0.5}ch` }, letters);
    }
  });
}

function step(by) {
  state.frame = Math.min(Math.max(state.frame + by, 0), scene().frames.length - 1);
  const parts = [dataset(), $("metric").selectedIndex, scene(), scene().frames[state.frame]];
  drawCurves(...parts);
  showFrame(...parts);
}

function openScene() {
  state.frame = scene().frames.findIndex((frame) => frame.spread === widest(scene().frames));
  step(0);
  if (metric()) drawScenes();
}

function openMetric() {
  if (!metric()) return;
  drawRanking(dataset(), metric());
  drawTime(dataset(), metric());
  drawScenes();
  step(0);
}

function openDataset() {
  const { name, title, caption, notes, metrics, scenes } = dataset(), spreads = scenes.map((s) => widest(s.frames));
  document.title = `${name} · hdrbench`;
  $("name").textContent = name;
  $("title").textContent = title.slice(name.length + 2);
  $("caption").textContent = caption;
  $("notes").replaceChildren();
  for (const note of [...notes, ...metrics.map((m) => m.test).filter(Boolean)]) add($("notes"), "li", {}, note);
  offer("metric", metrics.map((m) => m.heading));
  offer("scene", scenes.map((s) => s.name), spreads.indexOf(Math.max(...spreads)));
  state.sorted = null;
  drawMeans();
  openScene();
  openMetric();
}

$("dataset").onchange = openDataset;
$("metric").onchange = openMetric;
$("scene").onchange = openScene;
$("back").onclick = () => step(-1);
$("forth").onclick = () => step(1);
$("viewer").onkeydown = (event) => {
  const frames = { ArrowLeft: -1, ArrowRight: 1 }[event.key], stops = { ArrowDown: -0.5, ArrowUp: 0.5 }[event.key];
  if (event.target.matches("select, [type=range]") || !(frames || stops)) return;
  event.preventDefault();
  if (frames) return step(frames);
  $("exposure").valueAsNumber += stops;
  paint();
};
$("scale").textContent = `mean PU21 error: 0 to ${DATA.error}`;
offer("dataset", DATA.datasets.map((d) => d.name));
$("dataset").parentNode.style.display = DATA.datasets.length > 1 ? "" : "none";
openDataset();
