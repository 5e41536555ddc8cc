const HEAT = [[0, 0, 4], [66, 10, 104], [147, 38, 103], [221, 81, 58], [252, 165, 10], [252, 255, 164]];
const view = { x: 0.5, y: 0.5, panels: [], mask: null, turn: 0 };

async function pixelsOf(base64) {
  if (!base64) return null;
  const image = Object.assign(new Image(), { src: "data:image/jpeg;base64," + base64 });
  await image.decode();
  const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
  context.drawImage(image, 0, 0);
  return context.getImageData(0, 0, image.width, image.height);
}

async function showFrame(dataset, metricIndex, scene, frame) {
  const turn = ++view.turn, metric = dataset.metrics[metricIndex];
  const outputs = dataset.methods.map((method, index) => {
    const value = scene.curves[metricIndex]?.[index][frame?.number];
    return { label: method.label, colour: colourOf(dataset, index), ranked: method.ranked, picture: frame?.outputs[index], error: frame?.errors[index], score: value == null ? "" : shown(value, metric) };
  });
  const panels = [{ label: "SDR input", picture: frame?.input }, ...outputs, { label: "Reference", picture: frame?.reference }].filter((panel) => panel.picture);
  const [mask, ...decoded] = await Promise.all([frame?.clipped, ...panels.flatMap((panel) => [panel.picture, panel.error])].map(pixelsOf));
  if (turn !== view.turn) return;
  $("panels").replaceChildren();
  const most = scene.size[0] > 1.3 * scene.size[1] ? 4 : 6;
  $("panels").style.setProperty("--across", Math.max(3, Math.ceil(panels.length / Math.ceil(panels.length / most) || 0)));
  view.mask = mask;
  view.panels = panels.map((panel, index) => {
    const figure = add($("panels"), "figure", { style: `--colour: ${panel.colour ?? "white"}` });
    const caption = add(figure, "figcaption");
    add(caption, "b", { title: panel.label }, panel.label);
    add(caption, "span", {}, panel.score ?? "");
    const [picture, error] = decoded.slice(2 * index);
    return { picture, error, canvas: add(add(figure, "div"), "canvas", { width: picture.width, height: picture.height }) };
  });
  $("frame").value = frame ? `frame ${frame.number}` : "";
  $("viewer-hint").textContent = frame
    ? `${scene.frames.length} of ${scene.size[2]} frames, as JPEG of ${mask.width}×${mask.height} from ${scene.size[0]}×${scene.size[1]}; scores are from the originals. Drag to pan. Arrow keys change the frame and the exposure.`
    : "This run's store has no pictures. Repeat the run to make them.";
  paint();
}

function paint() {
  const stops = +$("exposure").value, errors = $("errors").checked, marked = $("clipped").checked;
  $("stops").value = `${stops > 0 ? "+" : stops < 0 ? "−" : ""}${Math.abs(stops)} stops`;
  $("scale").hidden = !errors;
  const light = (code) => DATA.knee * Math.expm1(code / 255 * Math.log1p(DATA.top / DATA.knee));
  const tone = Uint8ClampedArray.from({ length: 256 }, (_, code) => 255 * (light(code) * 2 ** stops) ** (1 / 2.2));
  const heat = [0, 1, 2].map((channel) => Uint8ClampedArray.from({ length: 256 }, (_, code) => {
    const place = code / 255.01 * (HEAT.length - 1), low = Math.floor(place);
    return HEAT[low][channel] + (place - low) * (HEAT[low + 1][channel] - HEAT[low][channel]);
  }));
  for (const { picture, error, canvas } of view.panels) {
    const source = (errors && error || picture).data, tables = errors && error ? heat : [tone, tone, tone];
    const result = new ImageData(picture.width, picture.height), data = result.data;
    for (let at = 0; at < data.length; at += 4) {
      const share = marked ? view.mask.data[at] / 255 * 0.6 : 0;
      for (let channel = 0; channel < 3; channel++) data[at + channel] = tables[channel][source[at + channel]] * (1 - share) + share * (channel ? 220 : 0);
      data[at + 3] = 255;
    }
    canvas.getContext("2d").putImageData(result, 0, 0);
  }
}

function pan(across = 0, down = 0) {
  const zoom = 2 ** $("zoom").value, within = (centre) => Math.min(Math.max(centre, 0.5 / zoom), 1 - 0.5 / zoom);
  view.x = within(view.x - across / zoom), view.y = within(view.y - down / zoom);
  $("panels").style.setProperty("--view", `translate(${50 - 100 * zoom * view.x}%, ${50 - 100 * zoom * view.y}%) scale(${zoom})`);
}

for (const id of ["exposure", "clipped", "errors"]) $(id).oninput = paint;
$("zoom").oninput = () => pan();
$("panels").onpointermove = ({ buttons, movementX, movementY }) => {
  const box = view.panels[0]?.canvas.parentNode;
  if (buttons && box) pan(movementX / box.clientWidth, movementY / box.clientHeight);
};
