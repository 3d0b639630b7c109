// The map's lowest layer: the floor plan, and every object's outline. It seldom needs drawing.

import { mediaAddress } from "./api.js";
import { footprint } from "./boxes.js";
import { fill, svg } from "./dom.js";

/** Places on the map as SVG has them, with y turned over. */
export const points = (places) => places.map(([x, y]) => `${x},${-y}`).join(" ");

const area = ({ box }) => box.size[0] * box.size[1];

function outline({ id, label, box }) {
  const shape = { points: points(footprint(box)), "data-id": id };
  return svg("polygon.object", shape, svg("title", {}, label));
}

function picture({ image, bounds: [left, bottom, right, top] }) {
  const placed = { x: left, y: -top, width: right - left, height: top - bottom };
  return svg("image", { href: mediaAddress(image), preserveAspectRatio: "none", ...placed });
}

export class Ground {
  element = svg("svg.ground", { "aria-hidden": "true" });
  #drawn = [];

  /** `isHere(node)` says whether a node is on the plan's storey. */
  draw(viewBox, plan, nodes, isHere) {
    if (this.element.getAttribute("viewBox") !== viewBox)
      this.element.setAttribute("viewBox", viewBox);
    if (plan?.image === this.#drawn[0] && nodes === this.#drawn[1]) return;
    this.#drawn = [plan?.image, nodes];
    const objects = (nodes ?? []).filter(
      (node) => node.level === "object" && node.box && isHere(node),
    );
    objects.sort((a, b) => area(b) - area(a)); // so that a small one can be clicked
    fill(this.element, plan?.image && picture(plan), objects.map(outline));
  }
}
