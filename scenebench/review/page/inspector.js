// The form in which one node of the scene is corrected, or a new object is added.

import { button, el, field, fill, form, select } from "./dom.js";
import { toast } from "./feedback.js";
import { nameOf, roomOf, withNames } from "./names.js";

const SIDES = ["Width", "Depth", "Height"];
const rounded = (number) => Number(number.toFixed(3));
const written = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const MOST_HOLDERS = 12;

const gap = (first, second) =>
  first.box && second.box
    ? Math.hypot(...first.box.center.map((v, n) => v - second.box.center[n]))
    : 1e9;

/** A menu's entry for another node, which tells it from others of its kind. */
function entryFor(other, node, scene) {
  const room = other.level !== "room" && roomOf(scene, other);
  const apart = other.level === "object" && gap(node, other) < 1e9;
  const parts = [
    nameOf(other),
    room?.label,
    apart && `${(gap(node, other) * scene.metres).toFixed(1)} m away`,
  ];
  return [other.id, parts.filter(Boolean).join(", ")];
}

/** Where it is now, any room, or on something near. */
function placesFor(node, scene) {
  const rooms = scene.nodes.filter(({ level }) => level === "room");
  const now = scene.nodes.find(({ id }) => id === node.parent);
  const near = scene.nodes
    .filter((other) => other.level === "object" && other !== node)
    .sort((a, b) => gap(node, a) - gap(node, b))
    .slice(0, MOST_HOLDERS);
  const others = [...rooms, ...near].filter((other) => other !== now);
  return [
    ["", now ? entryFor(now, node, scene)[1] : node.id ? "Nothing" : "The room where its box is"],
    ...others.map((other) => entryFor(other, node, scene)),
  ];
}

function completeButton({ level, label, isComplete }, correct) {
  const [offer, done] =
    level === "room"
      ? ["Rooms complete", "Rooms are complete"]
      : ["Category complete", "Category is complete"];
  const control = button("", isComplete ? done : offer, "C", () => correct({ action: "complete" }));
  const title = `Every ${level === "room" ? level : label} is listed`;
  return Object.assign(control, { name: "complete", disabled: isComplete, title });
}

export class Inspector {
  element = el("section.inspector", { "aria-label": "Object" });
  box = null; // as it is being edited
  draft = () => ({}); // what differs from the node. An attribute that is removed is null in it.
  save = async () => false;
  #actions;
  #numbers = [];
  #metres = 1;

  /** `actions` has `save(fields)`, `correct(fields)`, `reshape()`, `add()`, `undo()` and `leave()`. */
  constructor(actions) {
    this.#actions = actions;
  }

  /** A node without an id is a new object. A `draft` is filled in over it. */
  show(scene, node, draft = {}) {
    const { correct, add, undo, leave } = this.#actions;
    const correctIt = (fields) => correct({ id: node.id, ...fields });
    this.box = node?.level === "object" ? (draft.box ?? node.box) : null;
    [this.#metres, this.draft] = [scene.metres, () => ({})];
    const scale = {
      assumed: "only assumed",
      estimated: "estimated from the sizes of things",
      dataset: "the dataset's",
      user: "set by a person",
    }[scene.scaleSource];
    fill(
      this.element,
      el(
        "div.buttons",
        {},
        button("", "Back", "O", leave),
        button("", "Add", "N", add),
        button("", "Undo", "U", undo),
      ),
      node
        ? this.#mainForm(scene, node, draft)
        : el("p.soft", {}, "Choose an object in the video, the map or the hierarchy."),
      node?.id && node.level === "object" && this.#moreForms(scene, node, correctIt),
      node?.level === "room" && el("div.buttons", {}, completeButton(node, correctIt)),
      el("p.soft", {}, `The scale is ${scale}.`),
      el(
        "ul.log",
        {},
        scene.corrections
          .slice(-5)
          .reverse()
          .map((text) => el("li", {}, withNames(text, scene))),
      ),
    );
  }

  reshape(box) {
    this.box = box;
    this.#numbers.forEach(({ input, read }) => (input.value = rounded(read(box))));
  }

  /** Go to a field, or press a button, by its name. */
  use(name) {
    const control = this.element.querySelector(`[name=${name}]`);
    if (control?.matches("button")) return control.click();
    control?.focus();
    control?.select?.();
  }

  #mainForm(scene, node, draft) {
    const [label, description] = [
      el("input", {
        name: "label",
        value: draft.label ?? node.label,
        required: true,
        maxlength: 200,
      }),
      el("textarea", { value: draft.description ?? node.description ?? "", rows: 2 }),
    ];
    const lines = Object.entries(withChanges(node.attributes, draft.attributes)).map(
      ([name, value]) => `${name}: ${written(value)}`,
    );
    const attributes = el("textarea", {
      value: lines.join("\n"),
      rows: 3,
      placeholder: "color: red",
    });
    const parent = select("In or on", placesFor(node, scene), draft.parent);
    const [labelled, described, listed] = [label, description, attributes].map(
      ({ value }) => value,
    );
    this.draft = () => {
      const typed = {
        label: label.value !== labelled && label.value,
        description: description.value !== described && description.value,
        attributes:
          attributes.value !== listed && attributeChanges(attributes.value, node.attributes),
        parent: parent.value || false,
        box: Boolean(this.box) && this.box !== node.box && this.box,
      };
      return {
        ...draft,
        ...Object.fromEntries(Object.entries(typed).filter(([, value]) => value !== false)),
      };
    };
    this.save = async () => {
      const unread =
        attributes.value !== listed &&
        attributes.value.split("\n").find((line) => line.trim() && !/\S\s*[:=]/.test(line));
      attributes.setCustomValidity(unread ? `Write "${unread.trim()}" as name: value.` : "");
      if (!body.reportValidity()) return false;
      const changes = this.draft();
      if (node.id && !Object.keys(changes).length)
        return (toast("Nothing has been changed."), true);
      return this.#actions.save({
        ...(node.id ? { action: "change", id: node.id } : { action: "add", box: this.box }),
        ...changes,
        attributes: changes.attributes && withChanges(node.attributes, changes.attributes),
      });
    };
    const isObject = node.level === "object";
    const body = form(
      ".fields",
      this.save,
      el("h2", {}, node.id ? node.level : "New object"),
      field("Label", label),
      isObject && field("In or on", parent),
      field("Description", description),
      isObject && field("Attributes", attributes),
      this.box && this.#boxFields(),
      el("button.primary", { name: "save" }, "Save", el("kbd", { "aria-hidden": "true" }, "Enter")),
    );
    body.noValidate = true;
    return body;
  }

  #boxFields() {
    const metres = this.#metres;
    const part = (name, axis, label) => ({
      label,
      read: (box) => Math.max(box[name][axis] * metres, name === "size" ? 0.001 : -Infinity),
      write: (box, value) => ({ ...box, [name]: box[name].with(axis, value / metres) }),
    });
    const turn = {
      label: "Turn (°)",
      read: (box) => (box.yaw * 180) / Math.PI,
      write: (box, degrees) => ({ ...box, yaw: (degrees * Math.PI) / 180 }),
    };
    const sizes = SIDES.map((side, axis) => part("size", axis, `${side} (m)`));
    this.#numbers = [
      ...sizes,
      turn,
      ...[..."xyz"].map((name, axis) => part("center", axis, `${name} (m)`)),
    ];
    const fields = this.#numbers.map((number, index) => {
      const oninput = ({ target }) => {
        if (Number.isNaN(target.valueAsNumber)) return;
        this.box = number.write(this.box, target.valueAsNumber);
        this.#actions.reshape();
      };
      const limits = index < SIDES.length ? { min: 0.001, name: SIDES[index].toLowerCase() } : {};
      number.input = el("input", {
        type: "number",
        step: "any",
        required: true,
        oninput,
        ...limits,
      });
      return field(number.label, number.input);
    });
    this.reshape(this.box);
    return el("div.numbers", {}, fields);
  }

  #moreForms(scene, node, correct) {
    const remoteness = (other) => gap(node, other) * (other.label === node.label ? 1 : 3);
    const others = scene.nodes.filter((other) => other.level === "object" && other !== node);
    const into = select(
      "Merge into",
      others
        .sort((a, b) => remoteness(a) - remoteness(b))
        .map((other) => entryFor(other, node, scene)),
    );
    const side = select(
      "Side",
      SIDES.map((name, axis) => [String(axis), name]),
      "2",
    );
    const metres = el("input", {
      name: "metres",
      type: "number",
      step: "any",
      min: 0.001,
      required: true,
    });
    const setScale = () =>
      correct({ action: "scale", side: Number(side.value), metres: metres.valueAsNumber });
    const merge = () => correct({ action: "merge", into: into.value });
    const remove = button(".reject", "Delete", "D", () => correct({ action: "delete" }));
    const confirm = button(".accept", "Confirm", "A", () => correct({ action: "change" }));
    confirm.title = "A model found it, and its label and box are right";
    [into.name, remove.name, confirm.name] = ["into", "delete", "confirm"];
    into.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      merge();
    });
    return [
      el("div.buttons", {}, node.isGuess && confirm, remove, completeButton(node, correct)),
      others.length > 0 &&
        form(".inline", merge, field("Merge into", into), el("button", {}, "Merge")),
      node.box &&
        form(
          ".inline",
          setScale,
          field("Side", side),
          field("True size (m)", metres),
          el("button", {}, "Set scale"),
        ),
    ];
  }
}

/** A line is `name: value`. A value that was not touched is no change, and so keeps its type. */
function attributeChanges(text, before) {
  const pairs = text
    .split("\n")
    .map((line) => line.split(/[:=](.*)/, 2).map((part) => part.trim()));
  const now = new Map(pairs.filter(([name, value]) => name && value));
  const removed = Object.keys(before).filter((name) => !now.has(name));
  return Object.fromEntries([
    ...[...now].filter(([name, value]) => written(before[name]) !== value),
    ...removed.map((name) => [name, null]),
  ]);
}

const withChanges = (attributes, changes) =>
  Object.fromEntries(
    Object.entries({ ...attributes, ...changes }).filter(([, value]) => value !== null),
  );
