// Building elements. Texts only ever become text nodes, so markup in them stays text.

/** `el("p.note.small", { title }, "text", child)`. Null and false children are skipped. */
export function el(selector, properties, ...children) {
  return build((tag) => document.createElement(tag), selector, properties, children);
}

export function svg(selector, properties, ...children) {
  const create = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  return build(create, selector, properties, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

function build(create, selector, properties, children) {
  const [tag, ...classes] = selector.split(".");
  const element = fill(create(tag), children);
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(properties ?? {})) {
    if (value === null || value === undefined || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "value") element.value = value;
    else if (name === "style")
      Object.entries(value).forEach((rule) => element.style.setProperty(...rule));
    else element.setAttribute(name, value === true ? "" : value);
  }
  return element;
}

export function button(selector, text, key, onclick) {
  const hint = key && el("kbd", { "aria-hidden": "true" }, key);
  return el(`button${selector}`, { type: "button", onclick }, el("span", {}, text), hint);
}

export function field(label, control) {
  control.setAttribute("aria-label", label);
  return el("label.field", {}, el("span", {}, label), control);
}

/** `choices` are pairs of a value and its text. */
export function select(label, choices, value, onchange) {
  const options = choices.map(([value, text]) => el("option", { value }, text));
  const changed = onchange && ((event) => onchange(event.target.value));
  const menu = el("select", { "aria-label": label, onchange: changed }, options);
  menu.selectedIndex = Math.max(
    0,
    choices.findIndex(([choice]) => choice === value),
  );
  return menu;
}

export function form(selector, submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return el(`form${selector}`, { onsubmit }, ...children);
}

export function dialog(title, ...children) {
  const onclose = () => box.remove();
  const box = el("dialog", { "aria-label": title, onclose }, el("h2", {}, title), ...children);
  document.body.append(box);
  box.showModal();
  return box;
}

/** Promises the answer that was chosen, or "" for Esc. Enter chooses the first. */
export function choose(title, text, answers) {
  const choice = (answer, index) =>
    button(index ? "" : ".primary", answer, null, () => box.close(answer));
  const box = dialog(title, el("p", {}, text), el("div.buttons", {}, answers.map(choice)));
  box.className = "choose";
  return new Promise((resolve) => box.addEventListener("close", () => resolve(box.returnValue)));
}

/** Scroll a list, and never the page, so that this row is in view. */
export function reveal(list, row) {
  if (!row) return;
  const [outer, inner] = [list.getBoundingClientRect(), row.getBoundingClientRect()];
  if (inner.top < outer.top + 30 || inner.bottom > outer.bottom - 30) {
    list.scrollTop += inner.top - outer.top - outer.height / 3;
  }
}

export const count = (number) => number.toLocaleString("en");
export const when = (at) =>
  at && new Date(at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const spaced = (name) => name.replaceAll("_", " ");
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const letter = (index) => String.fromCharCode(65 + index);
export const colour = (index) => `var(--mark-${index % 6})`;
