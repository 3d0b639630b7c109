// A question's objects in the video, on the map and in the hierarchy, all kept in step.

import { get } from "./api.js";
import { colour, el, fill } from "./dom.js";
import { bestFrame, drawHighlights, objectAt } from "./highlights.js";
import { digits } from "./keys.js";
import { SceneMap } from "./map.js";
import { Player } from "./player.js";
import { Tree, badge } from "./tree.js";

const KEPT = 12;
const MOST_LANES = 5;

export class Evidence {
  player = new Player();
  map = new SceneMap();
  tree = new Tree();
  chips = el("div.chips");
  scene = null;
  footage = null;
  onSelect = () => {};
  #question = null;
  #marks = [];
  #focus = null; // `{ id, box }`, while objects are being corrected
  #isHidden = false;
  #fetched = new Map();

  keys = [
    {
      keys: digits(9),
      shown: ["1–9"],
      help: "Find object",
      hint: true,
      run: (key) => this.chips.children[key - 1]?.click(),
    },
    { keys: ["h"], help: "Hide or show the highlights", run: () => this.#toggleHighlights() },
    { keys: ["v"], help: "Hide or show the video beside pictures", run: () => this.#toggleVideo() },
    ...this.player.keys,
  ];

  constructor() {
    const { player } = this;
    player.onFrame = () => this.#drawFrame();
    player.element.append(this.chips);
    new ResizeObserver(player.onFrame).observe(player.element);
    player.overlay.addEventListener("click", (event) => {
      const id = this.#focus && objectAt(player.overlay, this.footage, player.frame, event);
      if (id) this.onSelect(this.scene.heirs[id] ?? id);
      else player.toggle();
    });
    this.map.onSelect = this.tree.onSelect = (id) => this.onSelect(id);
  }

  /** The video opens at once. The promise is kept when the scene has arrived too. */
  async show(question) {
    const before = this.#question;
    this.#question = question;
    this.player.show(question.media, question.fps);
    this.player.pictures.showTarget(question.target);
    if (this.#focus) this.player.showVideo(true);
    if (question.id !== before?.id)
      this.player.seekFrame(
        question.marks[0]?.best ?? question.spots[0]?.frame ?? question.frames[0] ?? 0,
      );
    if (question.tour !== before?.tour) this.scene = null;
    if (question.tour !== before?.tour || question.media.video !== before?.media.video)
      this.footage = null;
    this.#draw();
    if (!this.scene) this.tree.note(question.tour && "Reading the scene…");
    const arrive = async (name, coming) => {
      const value = await coming;
      if (this.#question !== question || this[name] === value) return;
      this[name] = value;
      this.#draw();
    };
    const footage = () =>
      this.#fetch([question.tour, question.media.video], "verify/footage", { id: question.id });
    const scene = () =>
      this.#fetch([question.tour, question.stamp, "scene"], "scene/view", {
        question: question.id,
      });
    try {
      await Promise.all([
        (question.tour || question.marks.length) && arrive("footage", footage()),
        question.tour && arrive("scene", scene()),
      ]);
    } catch (error) {
      if (this.#question === question) this.tree.note(error.message);
    }
  }

  /** Have the server read a scene that will soon be needed. */
  prepare({ id, tour }) {
    this.#fetch([tour, "soon"], "scene/view", { question: id }).catch(() => {});
    this.#fetch([tour, "its footage"], "verify/footage", { id }).catch(() => {});
  }

  focus(focus) {
    this.#focus = focus;
    this.player.showVideo(Boolean(focus) || !this.#question.media.isVideoExtra);
    this.player.pictures.element.classList.toggle("aside", Boolean(focus));
    this.#draw();
  }

  reshape(box) {
    this.#focus.box = box;
    this.#drawMap();
  }

  seekObject(id) {
    const frame = bestFrame(this.footage, id);
    if (frame !== null) this.player.seekFrame(frame);
  }

  #fetch(parts, path, query) {
    const key = JSON.stringify(parts);
    const coming = this.#fetched.get(key) ?? get(path, query);
    this.#fetched.delete(key);
    this.#fetched.set(key, coming);
    if (this.#fetched.size > KEPT) this.#fetched.delete(this.#fetched.keys().next().value);
    coming.catch(() => this.#fetched.delete(key));
    return coming;
  }

  #toggleHighlights() {
    this.#isHidden = !this.#isHidden;
    this.#drawFrame();
  }

  #toggleVideo() {
    if (this.#question.media.images.length) this.player.showVideo(!this.player.isVideoShown);
  }

  #heightOf(id) {
    return this.scene?.nodes.find((node) => node.id === id)?.box?.center[2];
  }

  #find(frame, id) {
    this.player.showVideo(true);
    if (frame !== null) this.player.seekFrame(frame);
    this.map.showStoreyAt(this.#heightOf(id) ?? this.footage?.poses?.[frame]?.[3]);
  }

  /** Its marks, but for those that are shown as one of its objects. */
  get #spots() {
    const { spots = [], marks } = this.#question ?? {};
    return spots.filter(({ label }) => !marks.some(({ letter }) => letter === label));
  }

  #drawChips() {
    const chip = (frame, id, ...parts) =>
      el("button", { onclick: () => this.#find(frame, id) }, parts);
    const { frames } = this.#question;
    fill(
      this.chips,
      this.#marks.map((mark) => chip(mark.best, mark.id, badge(mark), mark.label)),
      frames.map((frame, index) =>
        chip(frame, null, frames.length > 1 ? `View ${index + 1}` : "The picture"),
      ),
      this.#spots.map(({ frame, label }) => chip(frame, null, `Mark ${label}`)),
    );
  }

  #draw() {
    const labels = new Map(this.scene?.nodes.map(({ id, label }) => [id, label]));
    this.#marks = this.#question.marks.map((mark, index) => {
      const name = labels.get(mark.id) ?? this.scene?.gone[mark.id] ?? "object";
      const label = mark.letter ? `${name} (${mark.letter})` : name;
      const number = index < 9 ? index + 1 : null;
      const text = [number, mark.isNamed && label].filter(Boolean).join(" ");
      return {
        ...mark,
        label,
        number,
        text,
        colour: mark.isNamed ? colour(index) : "var(--mark-other)",
      };
    });
    const span = ([first, last]) =>
      el("i", { style: { "--first": first, "--length": last - first + 1 } });
    const lane = (mark) => el("div", { style: { color: mark.colour } }, mark.spans.map(span));
    fill(this.player.lanes, this.#marks.slice(0, MOST_LANES).map(lane));
    this.#drawChips();
    if (this.scene) this.tree.show(this.scene.nodes, this.#marks, this.#focus?.id);
    this.#drawMap();
    const own =
      this.#focus?.box?.center[2] ?? this.#heightOf(this.#focus?.id ?? this.#marks[0]?.id);
    this.map.showStoreyAt(own ?? this.footage?.poses?.[this.#question.frames[0]]?.[3]);
  }

  #drawMap() {
    const { nodes, scaleSource, metres } = this.scene ?? {};
    const views = this.#question.frames
      .map((frame) => this.footage?.poses?.[frame])
      .filter(Boolean);
    const asked = { marks: this.#marks, views, gaps: this.#question.gaps };
    this.map.show({
      ...(this.#focus ? { box: this.#focus.box } : asked),
      plans: this.footage?.plans,
      nodes,
      metres: scaleSource === "assumed" ? undefined : metres,
      isComing: this.#question.tour,
    });
    this.#drawFrame();
  }

  #drawFrame() {
    const { overlay, frame, video, isVideoShown } = this.player;
    const shown = this.#focus ?? { marks: this.#marks, spots: this.#spots };
    drawHighlights(overlay, this.footage, frame, this.#isHidden ? {} : shown);
    const pose = isVideoShown ? this.footage?.poses?.[frame] : null;
    if (!video.paused) this.map.showStoreyAt(pose?.[3]);
    this.map.showCamera(pose);
  }
}
