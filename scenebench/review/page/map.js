// The scene from above. It can be moved and zoomed, and one box on it can be reshaped.

import { footprint, nearestPoints, withCorner } from "./boxes.js";
import { button, el, fill, svg } from "./dom.js";
import { Ground, points } from "./ground.js";
import { spread } from "./labels.js";

const SUNK = 0.1; // a rug's centre may be this far under its floor

export class SceneMap {
  onSelect = () => {};
  onReshape = () => {};
  #content = { plans: [] };
  #storey = 0;
  #storeys = el("div.storeys");
  #pose = null;
  #zoom = 1;
  #centre = null;
  #pixel = 1; // in the map's units
  #drawing = svg("g");
  #camera = svg("g");
  #svg = svg("svg", { role: "img", "aria-label": "Map of the scene" }, this.#drawing, this.#camera);
  #ground = new Ground();
  #layers = el("div.layers", {}, this.#ground.element, this.#svg);
  #ruler = el("p.ruler");
  element = el(
    "section.map",
    { hidden: true },
    this.#layers,
    this.#ruler,
    this.#storeys,
    el(
      "div.zoom",
      {},
      this.#zoomButton("+", "Zoom in", 1.6),
      this.#zoomButton("−", "Zoom out", 1 / 1.6),
    ),
  );

  constructor() {
    new ResizeObserver(() => this.#draw()).observe(this.element);
    this.#layers.addEventListener("pointerdown", (event) => this.#drag(event));
    this.#layers.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.#zoomBy(Math.exp(-event.deltaY / 400), this.#pointOf(event));
    });
  }

  /**
   * `{ plans, nodes, marks, views, gaps, box, trails, metres, isComing }`. There is a plan for each
   * storey, `views` are the poses of a question's pictures, and `gaps` pair ids, or null for its first view.
   * The box can be dragged, a unit is `metres` long, and a map that is coming keeps its place.
   */
  show(content) {
    const { plans = [] } = content;
    if (plans[0]?.image !== this.#content.plans[0]?.image) this.lookAt(null, 1);
    this.#content = { ...content, plans };
    if (this.#storey >= plans.length) this.#storey = 0;
    this.#layers.hidden = !this.#bounds();
    this.element.hidden = this.#layers.hidden && !content.isComing;
    this.#draw();
  }

  lookAt(centre, zoom) {
    [this.#centre, this.#zoom] = [centre, zoom];
  }

  /** x, y, heading and z. */
  showCamera(pose) {
    this.#pose = pose;
    fill(this.#camera, pose && this.#cone(pose));
    this.#camera.classList.toggle("elsewhere", Boolean(pose) && !this.#isHere(pose[3]));
  }

  /** Go to the storey that holds this height. */
  showStoreyAt(z) {
    if (z === undefined || this.#isHere(z)) return;
    this.#storey = this.#storeyAt(z);
    this.#draw();
  }

  floorUnder(z) {
    return this.#content.plans[this.#storeyAt(z)]?.floor ?? 0;
  }

  #storeyAt(z) {
    return this.#content.plans.slice(1).filter(({ floor }) => floor <= z + SUNK).length;
  }

  #isHere(z) {
    return this.#storeyAt(z) === this.#storey;
  }

  #bounds() {
    const { plans, nodes = [], trails = [] } = this.#content;
    if (plans.length) return plans[this.#storey].bounds;
    const places = [
      ...nodes.flatMap(({ box }) => (box ? footprint(box) : [])),
      ...trails.flatMap((t) => t.poses),
    ];
    const [xs, ys] = [0, 1].map((axis) => places.filter(Boolean).map((place) => place[axis]));
    return xs.length
      ? [Math.min(...xs) - 1, Math.min(...ys) - 1, Math.max(...xs) + 1, Math.max(...ys) + 1]
      : null;
  }

  #draw() {
    const [bounds, { clientWidth, clientHeight }] = [this.#bounds(), this.element];
    if (!bounds || !clientWidth || !clientHeight) return;
    const [left, bottom, right, top] = bounds;
    this.#pixel =
      Math.max((right - left) / (clientWidth - 12), (top - bottom) / (clientHeight - 12)) /
      this.#zoom;
    if (this.#zoom === 1 || !this.#centre) this.#centre = [(left + right) / 2, (bottom + top) / 2];
    const [width, height] = [clientWidth * this.#pixel, clientHeight * this.#pixel];
    const corner = [this.#centre[0] - width / 2, -this.#centre[1] - height / 2];
    const viewBox = [...corner, width, height].join(" ");
    const { plans, nodes, gaps = [], box, trails = [] } = this.#content;
    this.element.classList.toggle("draggable", this.#zoom > 1 || Boolean(box));
    this.#ground.draw(viewBox, plans[this.#storey], nodes, (node) =>
      this.#isHere(node.box.center[2]),
    );
    this.#svg.setAttribute("viewBox", viewBox);
    fill(
      this.#drawing,
      gaps.map((ends) => this.#gap(ends)),
      this.#marksAndViews(),
      trails.map((trail) => this.#trail(trail)),
      box && this.#draft(box),
    );
    this.showCamera(this.#pose);
    this.#drawRuler();
    this.#drawStoreys();
  }

  #drawStoreys() {
    const { plans } = this.#content;
    const choice = ({ floor }, storey) => {
      const state = {
        "aria-label": `Storey ${storey + 1}`,
        "aria-pressed": String(storey === this.#storey),
      };
      return el("button", { ...state, onclick: () => this.showStoreyAt(floor) }, storey + 1);
    };
    fill(this.#storeys, plans.length > 1 && [el("small", {}, "Storey"), plans.map(choice)]);
  }

  #drawRuler() {
    const pixelM = this.#pixel * this.#content.metres;
    const length = [10, 5, 2, 1, 0.5, 0.2, 0.1, 0.05].find((metres) => metres / pixelM < 90);
    fill(this.#ruler, length && `${length} m`).style.width = `${length / pixelM}px`;
  }

  #boxOf(id) {
    return this.#content.nodes?.find((node) => node.id === id)?.box;
  }

  #gap(ends) {
    const outlines = ends.map((id) =>
      id === null
        ? this.#content.views?.slice(0, 1)
        : this.#boxOf(id) && footprint(this.#boxOf(id)),
    );
    if (!outlines.every((outline) => outline?.length)) return null;
    return svg("polyline.gap", { points: points(nearestPoints(...outlines)) });
  }

  /** Numbers that would cover one another are moved apart, each on a line from its place. */
  #marksAndViews() {
    const { marks = [], views = [] } = this.#content;
    const things = marks.flatMap(({ id, number, colour, isNamed }) => {
      const box = this.#boxOf(id);
      if (!box) return [];
      const shape = svg("polygon", { points: points(footprint(box)) });
      return {
        id,
        colour,
        shape,
        at: box.center,
        text: number,
        kind: isNamed ? "mark" : "mark.other",
      };
    });
    const cameras = views.map((pose, index) => {
      const text = views.length > 1 && !things.length && index + 1;
      return { shape: this.#cone(pose, 22), at: [pose[0], pose[1], pose[3]], text, kind: "view" };
    });
    const side = 17 * this.#pixel;
    const numbered = [...things, ...cameras].filter(({ text }) => text);
    const places = spread(numbered.map(({ at: [x, y] }) => ({ x, y, width: side, height: side })));
    const group = ({ id, colour, kind, at }, ...parts) =>
      svg(
        `g.${kind}.${this.#isHere(at[2]) ? "" : "elsewhere"}`,
        { style: colour && { color: colour }, "data-id": id },
        parts,
      );
    const lead = (thing) => {
      const place = places[numbered.indexOf(thing)];
      return place && svg("polyline.lead", { points: points([thing.at, [place.x, place.y]]) });
    };
    return [
      [...cameras, ...things]
        .reverse()
        .map((thing) =>
          group(
            thing,
            thing.shape,
            lead(thing),
            thing.id && !thing.text && this.#dot(thing.at, 3.5),
          ),
        ),
      numbered.map((thing, n) =>
        group({ ...thing, kind: "number" }, this.#dot([places[n].x, places[n].y], 8, thing.text)),
      ),
    ];
  }

  #trail({ poses, framePoses, step, colour }) {
    const visited = poses.filter(Boolean);
    const now = poses.slice(0, step + 1).findLast(Boolean);
    return svg(
      "g.trail",
      { style: { color: colour } },
      svg(
        "g.frames",
        {},
        framePoses.map((pose) => this.#cone(pose, 11)),
      ),
      svg("polyline", { points: points(visited) }),
      now && this.#cone(now),
      visited.map((pose) => this.#dot(pose, 3.5)),
      now && this.#dot(now, 8, step + 1),
    );
  }

  #draft(box) {
    const handle = ([x, y], corner) =>
      svg("circle", { cx: x, cy: -y, r: 6 * this.#pixel, "data-corner": corner });
    const corners = footprint(box);
    return svg("g.draft", {}, svg("polygon", { points: points(corners) }), corners.map(handle));
  }

  // Drawn in pixels, since browsers set text badly at a fraction of a unit.
  #at([x, y], ...children) {
    return svg("g", { transform: `translate(${x} ${-y}) scale(${this.#pixel})` }, children);
  }

  #dot(place, r, text) {
    return this.#at(place, svg("circle", { r }), text && svg("text", {}, text));
  }

  #cone(pose, length = 30) {
    const [x, y] = [0.77 * length, 0.64 * length];
    const d = `M0 0L${x} ${-y}A${length} ${length} 0 0 1 ${x} ${y}Z`;
    const transform = `rotate(${(-pose[2] * 180) / Math.PI})`;
    return this.#at(pose, svg("path.cone", { d, transform }), svg("circle.eye", { r: length / 9 }));
  }

  #zoomButton(sign, label, factor) {
    const control = button(".repeats", sign, null, () => this.#zoomBy(factor, this.#centre));
    control.setAttribute("aria-label", label);
    return control;
  }

  #zoomBy(factor, fixed) {
    if (!this.#centre) return;
    const zoom = Math.min(Math.max(this.#zoom * factor, 1), 24);
    this.lookAt(
      fixed.map((value, n) => value + ((this.#centre[n] - value) * this.#zoom) / zoom),
      zoom,
    );
    this.#draw();
  }

  #pointOf({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(
      this.#svg.getScreenCTM().inverse(),
    );
    return [x, -y];
  }

  /** A corner resizes the box, its inside moves it, and anywhere else moves the map or selects. */
  #drag(down) {
    const { target } = down;
    const [box, centre] = [this.#content.box, this.#centre];
    const isOnBox = Boolean(target.closest(".draft"));
    const done = new AbortController();
    let hasMoved = false;
    const move = (event) => {
      const [right, up] = [event.clientX - down.clientX, down.clientY - event.clientY];
      if (!(hasMoved ||= Math.hypot(right, up) > 3)) return;
      const shifted = ([x, y, ...rest], by) => [x + by * right, y + by * up, ...rest];
      if (target.dataset.corner)
        this.onReshape(withCorner(box, Number(target.dataset.corner), this.#pointOf(event)));
      else if (isOnBox) this.onReshape({ ...box, center: shifted(box.center, this.#pixel) });
      else {
        this.#centre = shifted(centre, -this.#pixel);
        this.#draw();
      }
    };
    const id = target.closest("[data-id]")?.dataset.id;
    const finish = ({ type }) => {
      done.abort();
      if (id && !hasMoved && type === "pointerup") this.onSelect(id);
    };
    this.#layers.setPointerCapture(down.pointerId);
    this.#layers.addEventListener("pointermove", move, { signal: done.signal });
    for (const type of ["pointerup", "pointercancel"])
      this.#layers.addEventListener(type, finish, { signal: done.signal });
  }
}
