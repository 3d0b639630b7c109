// A question's own pictures, with any point that is asked for on the first.

import { mediaAddress } from "./api.js";
import { button, dialog, el, fill, svg } from "./dom.js";

const SIDE = 1000; // of a picture, in the units of a point on it
const SHAPE = 4 / 3; // of most pictures
const TURNS = { ArrowLeft: -1, ArrowRight: 1 };

export class Pictures {
  element = el("div.own");
  onPoint = null; // while it is set, a click on the picture gives a point
  #media = { images: [] };
  #target = null;

  constructor() {
    new ResizeObserver(() => this.#arrange()).observe(this.element);
  }

  show(media) {
    this.#media = media;
    this.#target = null;
    const { images } = media;
    fill(
      this.element,
      images.map((_, index) => this.#figure(index, true)),
    );
    this.element.hidden = !images.length;
    this.#arrange();
  }

  /** In as many columns as make the pictures largest. */
  #arrange() {
    const { clientWidth, clientHeight, style } = this.element;
    const widths = this.#media.images.map((_, index, { length }) =>
      Math.min(clientWidth / (index + 1), (SHAPE * clientHeight) / Math.ceil(length / (index + 1))),
    );
    style.setProperty("--columns", 1 + widths.indexOf(Math.max(...widths)));
  }

  /** `{ point, region }`, or null. */
  showTarget(target) {
    this.#target = target;
    this.element.classList.toggle("pointable", Boolean(this.onPoint));
    if (this.element.firstChild) this.#drawTarget(this.element.firstChild);
  }

  #figure(index, isSmall) {
    const { images, captions = [] } = this.#media;
    const image = el("img", {
      src: mediaAddress(images[index]),
      alt: "The question's picture",
      onload: () => index === 0 && this.#drawTarget(figure),
    });
    const figure = el(
      "figure",
      {
        onclick:
          isSmall &&
          ((click) => (this.onPoint ? this.#point(figure, click) : this.#enlarge(index))),
      },
      image,
      svg("svg.overlay", { "aria-hidden": "true" }),
      captions[index] && el("figcaption", {}, captions[index]),
    );
    return figure;
  }

  #enlarge(index) {
    const [{ length }, shown] = [this.#media.images, el("div.own")];
    const turn = (by) => fill(shown, this.#figure((index = (index + by + length) % length), false));
    const buttons = el(
      "div.buttons",
      {},
      button("", "Close", "Esc", () => box.close()),
      length > 1 && button(".repeats", "Previous", "←", () => turn(-1)),
      length > 1 && button(".repeats", "Next", "→", () => turn(1)),
    );
    const box = dialog("Picture", turn(0), buttons);
    box.className = "enlarged";
    box.addEventListener("keydown", ({ key }) => key in TURNS && turn(TURNS[key]));
  }

  #point(figure, { clientX, clientY }) {
    const [{ naturalWidth, naturalHeight }, overlay] = figure.children;
    const at = new DOMPoint(clientX, clientY).matrixTransform(overlay.getScreenCTM().inverse());
    const point = [at.x / naturalWidth, at.y / naturalHeight].map((share) =>
      Math.round(SIDE * share),
    );
    if (point.every((part) => part >= 0 && part <= SIDE)) this.onPoint(point);
  }

  #drawTarget(figure) {
    const [{ naturalWidth: width, naturalHeight: height }, overlay] = figure.children;
    if (!width) return;
    overlay.setAttribute("viewBox", `0 0 ${width} ${height}`);
    const inPixels = (parts) => parts.map((part, n) => (part * (n % 2 ? height : width)) / SIDE);
    const { point, region } = this.#target ?? {};
    const [left, top, right, bottom] = inPixels(region ?? []);
    const [cx, cy] = inPixels(point ?? []);
    const bounds = { x: left, y: top, width: right - left, height: bottom - top };
    const ring = { cx, cy, r: width / 60 };
    fill(
      overlay,
      region && svg("g.other.target", {}, svg("rect", bounds)),
      point && svg("g.target", {}, svg("circle.halo", ring), svg("circle.point", ring)),
    );
  }
}
