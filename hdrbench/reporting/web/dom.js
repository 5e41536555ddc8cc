// Building elements. Text always goes in as nodes and never as markup, since users choose the names.

export const byId = (id) => document.getElementById(id);

/** Make an element with some attributes and children. */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** Make a button that calls `action`. */
export function button(text, action, attributes = {}) {
  const node = element("button", { type: "button", ...attributes }, text);
  node.addEventListener("click", action);
  return node;
}

/** Fill a menu with items that have a `name`, and perhaps a `label` to show in its place. */
export function offer(id, items) {
  byId(id).replaceChildren(...items.map(({ name, label }) => new Option(label ?? name, name)));
}
