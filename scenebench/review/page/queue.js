// The list of questions around the current one, and the keys that move through it.

import { el, reveal } from "./dom.js";

/** `sign(row)` gives what stands before a row's text. Rows that have not changed are kept. */
export function showRows(list, rows, currentId, sign, choose) {
  const hadFocus = list.contains(document.activeElement);
  const wanted = new Map(rows.map((row) => [JSON.stringify([row, row.id === currentId]), row]));
  for (const item of [...list.children]) if (!wanted.has(item.dataset.key)) item.remove();
  [...wanted].forEach(([key, row], index) => {
    if (list.children[index]?.dataset.key === key) return;
    const state = row.id === currentId ? { "aria-current": "true" } : { tabindex: -1 };
    const parts = [sign(row), el("span", {}, row.text)];
    const control = el("button", { ...state, onclick: () => choose(row.id) }, parts);
    list.insertBefore(el("li", { "data-key": key }, control), list.children[index] ?? null);
  });
  while (list.children.length > rows.length) list.lastChild.remove();
  const current = list.querySelector("[aria-current]");
  reveal(list, current);
  if (hadFocus) current?.focus({ preventScroll: true });
}

export function movingKeys(move) {
  return [
    {
      keys: ["ArrowDown", "j"],
      shown: ["↓", "J"],
      help: "Next",
      hint: true,
      repeats: true,
      run: () => move("next"),
    },
    {
      keys: ["ArrowUp", "k"],
      shown: ["↑", "K"],
      help: "Previous",
      hint: true,
      repeats: true,
      run: () => move("previous"),
    },
    {
      keys: ["Home", "End"],
      help: "First or last",
      run: (key) => move(key === "Home" ? "first" : "last"),
    },
  ];
}

/** For a phone, where the list is out of sight and there are no keys. */
export function stepper(move) {
  const step = (how, sign) =>
    el("button.repeats", { "aria-label": `${how} question`, onclick: () => move(how) }, sign);
  return el("span.stepper", {}, step("previous", "‹"), step("next", "›"));
}

/** It searches after a pause in typing, and Enter hands the keys back. */
export function searchBox(value, search) {
  let timer;
  const input = el("input", {
    type: "search",
    placeholder: "Search words or ids",
    "aria-label": "Search",
    value,
  });
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => search(input.value), 150);
  });
  input.addEventListener("keydown", ({ key }) => key === "Enter" && input.blur());
  return input;
}

/** `parts` are pairs of a class and a count. */
export function progressBar(parts, total) {
  const done = parts.reduce((sum, [, count]) => sum + count, 0);
  const values = {
    role: "progressbar",
    "aria-label": "Progress",
    "aria-valuenow": done,
    "aria-valuemax": total,
  };
  const part = ([name, count]) =>
    count > 0 && el(`i.${name}`, { style: { width: `${(100 * count) / total}%` } });
  return el("div.progress", values, parts.map(part));
}
