// The hierarchy, opened down to the objects that matter.

import { el, fill, reveal } from "./dom.js";

export const badge = ({ number, colour, isNamed }) =>
  el(isNamed ? "span.badge" : "span.badge.other", { style: { "--colour": colour } }, number);

const summary = ({ attributes }) =>
  Object.values(attributes).map((value) =>
    typeof value === "string" ? value : JSON.stringify(value),
  );

function childrenOf(nodes) {
  const children = new Map();
  for (const node of nodes) {
    if (!children.has(node.parent)) children.set(node.parent, []);
    children.get(node.parent).push(node);
  }
  return (id) => children.get(id) ?? [];
}

export function inTreeOrder(nodes) {
  const under = childrenOf(nodes);
  const walk = (id) => under(id).flatMap((node) => [node, ...walk(node.id)]);
  return walk(null);
}

export class Tree {
  onSelect = () => {};
  #rows = el("div.rows");
  element = el("section.tree", { hidden: true }, el("h2", {}, "Hierarchy"), this.#rows);

  note(text) {
    this.element.hidden = !text;
    fill(this.#rows, el("p.soft", {}, text));
  }

  show(nodes, marks, selected) {
    const [under, parents] = [
      childrenOf(nodes),
      new Map(nodes.map((node) => [node.id, node.parent])),
    ];
    const open = new Set(under(null).map((root) => root.id));
    for (const start of selected ? [selected] : marks.map((mark) => mark.id)) {
      for (let id = parents.get(start); id; id = parents.get(id)) open.add(id);
    }
    const toggle = (id) => {
      if (!open.delete(id)) open.add(id);
      draw();
      this.#rows.querySelector(`[data-toggle="${CSS.escape(id)}"]`).focus();
    };
    const item = (node) => {
      const [mark, isOpen] = [marks.find(({ id }) => id === node.id), open.has(node.id)];
      const state = {
        "aria-expanded": String(isOpen),
        "aria-label": `Inside ${node.label}`,
        "data-toggle": node.id,
      };
      const name = el(
        `button.name.${node.level}.${mark ? "marked" : ""}`,
        {
          title: node.description,
          "aria-current": node.id === selected && "true",
          onclick: () => this.onSelect(node.id),
        },
        mark && badge(mark),
        el("span", {}, node.label),
        el("small", {}, summary(node).join(", ")),
      );
      const twisty = under(node.id).length
        ? el("button.twisty.repeats", { ...state, onclick: () => toggle(node.id) })
        : el("i");
      return el("li", {}, el("div", {}, twisty, name), isOpen && list(node.id));
    };
    const list = (id) => el("ul", {}, under(id).map(item));
    const draw = () => fill(this.#rows, list(null));
    draw();
    this.element.hidden = false;
    reveal(this.#rows, this.#rows.querySelector(selected ? "[aria-current]" : ".marked"));
  }
}
