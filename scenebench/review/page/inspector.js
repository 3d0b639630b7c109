// The form in which one node of the scene is corrected, or a new object is added.

import { button, el, field, fill, form, select } from "./dom.js";

const SIDES = ["Width", "Depth", "Height"];
const rounded = (number) => Number(number.toFixed(3));
const written = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const named = (node) => [node.id, `${node.label} (${node.id})`];

export class Inspector {
  element = el("section.inspector", { "aria-label": "Object" });
  box = null; // as it is being edited
  #actions;
  #numbers = [];
  #metres = 1;

  /** `actions` has `correct(fields)`, `reshape()`, `add()`, `undo()` and `leave()`. */
  constructor(actions) {
    this.#actions = actions;
  }

  /** A node without an id is a new object. */
  show(scene, node) {
    const { correct, add, undo, leave } = this.#actions;
    [this.box, this.#metres] = [node?.level === "object" ? node.box : null, scene.metres];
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
        ? this.#mainForm(scene, node)
        : el("p.soft", {}, "Choose an object in the video, the map or the hierarchy."),
      node?.id &&
        node.level === "object" &&
        this.#moreForms(scene, node, (fields) => correct({ id: node.id, ...fields })),
      el("p.soft", {}, `The scale is ${scale}.`),
      el(
        "ul.log",
        {},
        scene.corrections
          .slice(-5)
          .reverse()
          .map((text) => el("li", {}, text)),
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

  #mainForm(scene, node) {
    const label = el("input", { name: "label", value: node.label, required: true, maxlength: 200 });
    const description = el("textarea", { value: node.description ?? "", rows: 2 });
    const lines = Object.entries(node.attributes).map(
      ([name, value]) => `${name}: ${written(value)}`,
    );
    const attributes = el("textarea", {
      value: lines.join("\n"),
      rows: 3,
      placeholder: "color: red",
    });
    const holders = scene.nodes.filter(({ level }) => level !== "group").map(named);
    const parent = !node.id && select("Inside", [["", "Nothing"], ...holders], node.parent);
    const untouched = new Map(
      [label, description, attributes].map((input) => [input, input.value]),
    );
    const ifChanged = (input, value) => (input.value === untouched.get(input) ? undefined : value);
    const save = () =>
      this.#actions.correct({
        ...(node.id
          ? { action: "change", id: node.id }
          : { action: "add", parent: parent.value || null }),
        label: ifChanged(label, label.value),
        description: ifChanged(description, description.value),
        attributes: ifChanged(attributes, readAttributes(attributes.value, node.attributes)),
        box: node.id && this.box === node.box ? undefined : this.box,
      });
    return form(
      ".fields",
      save,
      el("h2", {}, node.id ? `${node.level} ${node.id}` : "New object"),
      field("Label", label),
      parent && field("Inside", parent),
      field("Description", description),
      node.level === "object" && field("Attributes", attributes),
      this.box && this.#boxFields(),
      el("button.primary", { name: "save" }, "Save", el("kbd", { "aria-hidden": "true" }, "Enter")),
    );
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
    const gap = (other) =>
      node.box && other.box
        ? Math.hypot(...node.box.center.map((v, n) => v - other.box.center[n]))
        : 1e9;
    const remoteness = (other) => gap(other) * (other.label === node.label ? 1 : 3);
    const others = scene.nodes.filter((other) => other.level === "object" && other !== node);
    const into = select(
      "Merge into",
      others.sort((a, b) => remoteness(a) - remoteness(b)).map(named),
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
    const complete = button(
      "",
      node.isComplete ? "Category is complete" : "Category complete",
      "C",
      () => correct({ action: "complete" }),
    );
    Object.assign(complete, {
      name: "complete",
      disabled: node.isComplete,
      title: `Every ${node.label} is listed`,
    });
    [into.name, remove.name] = ["into", "delete"];
    into.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      merge();
    });
    return [
      el("div.buttons", {}, remove, complete),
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

/** A line is `name: value`. A value that was not touched keeps its type. */
function readAttributes(text, before) {
  const pairs = text
    .split("\n")
    .map((line) => line.split(/[:=](.*)/, 2).map((part) => part.trim()));
  const kept = ([name, value]) => [
    name,
    name in before && written(before[name]) === value ? before[name] : value,
  ];
  return Object.fromEntries(pairs.filter(([name, value]) => name && value).map(kept));
}
