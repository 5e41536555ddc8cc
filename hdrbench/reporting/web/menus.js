// The controls that set the view. Each names its key in `data-view`.
import { DATA, subjects } from "page/data.js";
import { byId, offer } from "page/dom.js";
import { chosen, DEFAULTS, update, view, watch } from "page/state.js";

const controls = document.querySelectorAll("[data-view]");

/** Connect the controls with the view, in both directions. */
export function startMenus() {
  offer("dataset", DATA.datasets);
  byId("dataset-choice").hidden = DATA.datasets.length < 2;
  watch(["dataset"], offerChoices);
  watch(Object.keys(DEFAULTS), showView);
  // On Back, a browser may put the values that it remembers into the controls.
  addEventListener("pageshow", () => showView(chosen()));
  for (const control of controls) {
    control.addEventListener("input", () => update({ [control.dataset.view]: readControl(control) }));
  }
}

function offerChoices({ dataset }) {
  offer("metric", dataset.metrics);
  offer("scene", dataset.scenes);
  for (const id of ["first", "second"]) offer(id, dataset.methods);
  for (const id of ["left", "right"]) offer(id, subjects(dataset));
}

function showView({ scene }) {
  byId("frame").max = (scene.length ?? 1) - 1;
  for (const control of controls) {
    control[control.type === "checkbox" ? "checked" : "value"] = view[control.dataset.view];
  }
}

function readControl(control) {
  if (control.type === "checkbox") return control.checked;
  return control.type === "range" ? control.valueAsNumber : control.value;
}
