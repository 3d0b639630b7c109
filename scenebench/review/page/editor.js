// The dialog in which a question is edited, or given a note.

import { keyText } from "./card.js";
import { button, dialog, el, field, form, letter, select } from "./dom.js";
import { afterSaving, watch } from "./unsaved.js";

const area = (value, rows = 2) => el("textarea", { value, rows });

/**
 * `decide(verdict, changes, note)` rejects if the server refuses, and the dialog then stays.
 * `draft` has the `changes`, `note` and `fault` of a try that met someone else's verdict.
 */
export function editQuestion(stored, decide, draft = {}) {
  const question = { ...stored, ...draft.changes };
  const wording = area(question.question);
  const [answerFields, readAnswer] = answerEditor(question);
  const steps = question.reasoning.map(({ text }) => area(text));
  const note = el("input", { placeholder: "Optional", value: draft.note });
  const fault = el("p.fault", { role: "alert" }, draft.fault);
  const read = () => ({
    question: wording.value,
    reasoning: question.reasoning.map((step, index) => ({ ...step, text: steps[index].value })),
    ...readAnswer(),
  });
  const untouched = read();
  const isChanged = ([name, value]) => JSON.stringify(value) !== JSON.stringify(untouched[name]);
  const changes = () => ({
    ...draft.changes,
    ...Object.fromEntries(Object.entries(read()).filter(isChanged)),
  });
  const finish = async (verdict) => {
    if (body.inert) return false;
    const focused = document.activeElement;
    body.inert = true;
    try {
      if (!wording.value.trim()) throw new Error("The question is empty.");
      await decide(verdict, changes(), note.value);
      close();
      return true;
    } catch (error) {
      fault.textContent = error.message;
      body.inert = false;
      focused.focus();
      return false;
    }
  };
  const closed = new AbortController();
  const close = () => (closed.abort(), box.close());
  const body = form(
    ".fields",
    () => finish("edit"),
    field("Question", wording),
    answerFields,
    steps.map((text, index) => field(question.reasoning[index].step, text)),
    field("Note", note),
    fault,
    el(
      "div.buttons",
      {},
      el("button.primary", {}, "Save and accept", el("kbd", { "aria-hidden": "true" }, "Enter")),
      button(".reject", "Reject with note", null, () => finish("reject")),
      button("", "Cancel", null, close),
    ),
  );
  body.addEventListener("keydown", (event) => {
    if (
      event.key !== "Enter" ||
      event.shiftKey ||
      event.isComposing ||
      event.target.matches("button")
    )
      return;
    event.preventDefault();
    body.requestSubmit();
  });
  const box = dialog("Edit question", body);
  box.className = "aside";
  const isTouched = () => Boolean(note.value || Object.keys(changes()).length);
  watch({ isChanged: isTouched, save: () => finish("edit"), discard: close }, closed.signal);
  box.addEventListener("close", close);
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    event.preventDefault();
    afterSaving(close);
  });
  wording.setSelectionRange(wording.value.length, wording.value.length);
}

function answerEditor(question) {
  const { kind, answer, options } = question;
  if (kind === "choice" && options.length) {
    const texts = options.map((value) => el("input", { value, required: true }));
    const key = select(
      "Answer",
      options.map((_, index) => [letter(index), letter(index)]),
      answer,
    );
    const fields = texts.map((input, index) => field(`Option ${letter(index)}`, input));
    return [
      [field("Answer", key), fields],
      () => ({ answer: key.value, options: texts.map((input) => input.value) }),
    ];
  }
  if (kind === "yes_no") {
    const key = select(
      "Answer",
      [
        ["yes", "yes"],
        ["no", "no"],
      ],
      answer,
    );
    return [field("Answer", key), () => ({ answer: key.value })];
  }
  if (kind === "text") {
    const key = area(keyText(question), 3);
    const read = () => {
      const lines = key.value.split("\n").filter((line) => line.trim());
      return { answer: lines.length > 1 ? lines : (lines[0] ?? "") };
    };
    return [
      [field("Answer", key), el("small.soft", {}, "One reference a line. Shift+Enter adds one.")],
      read,
    ];
  }
  const key = el("input", { value: keyText({ kind, answer }), required: true });
  const unit = el("input", { value: question.unit ?? "" });
  const fields = el(
    "div.pairs",
    {},
    field("Answer", key),
    kind === "number" && field("Unit", unit),
  );
  return [fields, () => ({ answer: key.value, unit: unit.value })];
}
