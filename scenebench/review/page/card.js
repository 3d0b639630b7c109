// A question with its key, and what is known against it.

import { button, capitalized, el, letter, spaced, when } from "./dom.js";
import { withNames } from "./names.js";

export function keyText({ kind, answer, unit }) {
  if (kind === "point" && Array.isArray(answer)) return `(${answer.join(", ")})`;
  return [[answer].flat().join("\n"), unit].filter(Boolean).join(" ");
}

export function questionWithKey(question, stepper, status) {
  const { id, scene, type, source, options, answer } = question;
  const option = (text, index) => {
    const isKey = letter(index) === answer;
    return el(
      isKey ? "li.key" : "li",
      { "aria-current": isKey && "true" },
      el("b", {}, letter(index)),
      text,
    );
  };
  const about = [type && spaced(type), scene, source && `by ${source}`].filter(Boolean).join(" · ");
  return [
    el("p.about", {}, status, el("span", {}, about), el("code", {}, id), stepper),
    el("h2.asked", {}, question.question),
    el(
      "ul.answers",
      { "aria-label": "Key" },
      options.length ? options.map(option) : el("li.key", {}, keyText(question)),
    ),
  ];
}

export const pastTense = (verdict) => `${verdict.toLowerCase()}ed`;

/** `scene` gives names to ids, once it has arrived. `goTo(id)` opens another question. */
export function notices(question, scene, goTo) {
  const notice = (kind, title, text) => el(`li.${kind}`, {}, el("b", {}, title), text);
  const { original, staleBecause, flags, history, twin } = question;
  const before = [
    original.question,
    original.options?.join(", "),
    "answer" in original && keyText({ ...question, ...original }),
  ];
  const verdict = ({ verdict, by, at, note }) =>
    notice(
      "past",
      capitalized(pastTense(verdict)),
      [by && `by ${by}`, when(at), note].filter(Boolean).join(" · "),
    );
  const twinKey = twin && (twin.options[twin.answer.charCodeAt?.(0) - 65] ?? keyText(twin));
  return el(
    "ul.notices",
    {},
    staleBecause &&
      notice(
        "caution",
        "Stale",
        `${capitalized(withNames(staleBecause, scene))}. ` +
          "Judge it again, or have it replaced: scenebench questions TOURS --out SET --overwrite",
      ),
    question.needs_review &&
      notice("caution", "Needs review", "A detector may have missed or mistaken its objects."),
    flags
      .filter(({ cause }) => cause !== staleBecause)
      .map(({ name, cause, isFault }) =>
        notice(isFault ? "fault" : "caution", capitalized(spaced(name)), withNames(cause, scene)),
      ),
    twin &&
      notice("past", "Twin", [
        `In ${twin.scene} the key is ${twinKey} (${twin.status}). `,
        button(".link", "Show it", "T", () => goTo(twin.id)),
      ]),
    before.some(Boolean) && notice("past", "Was", before.filter(Boolean).join(" · ")),
    history.slice(-2).map(verdict),
  );
}

export function reasoningSteps({ reasoning }) {
  const step = ({ step, text }) => el("li", {}, el("b", {}, step), text);
  return reasoning.length
    ? [el("h2", {}, "Reasoning"), el("ol.rows", { tabindex: 0 }, reasoning.map(step))]
    : [];
}
