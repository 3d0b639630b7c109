// Answer: be asked as a model would be.

import { get, post } from "./api.js";
import { button, el, field, fill, form, letter } from "./dom.js";
import { toast } from "./feedback.js";
import { digits } from "./keys.js";
import { Turns, invitation } from "./turns.js";
import { watch } from "./unsaved.js";

export async function open(root, context) {
  const { by } = context;
  const turns = new Turns(context, (where) => get("answer/view", { by, ...where }), draw);
  const saved = el("p.soft");
  let typed = null; // the field, for a question that has one

  const isChanged = () => Boolean(typed?.value.trim()) && typed.value !== turns.view.reply;
  const discard = () => (typed.value = "");
  watch({ isChanged, discard, save: () => answer(typed.value) }, context.signal);

  function answer(reply) {
    const { at, wording } = turns.view;
    return turns.steps.runIfIdle(async () => {
      await post("answer/answer", { by, at, wording, reply });
      await turns.go("pending");
      toast("Saved");
    });
  }

  function draw({ task, form: asked, reply, run, isPointing }) {
    const choices = choicesOf(task);
    const input = el("input", {
      value: reply ?? "",
      required: true,
      autocomplete: "off",
      "data-focus": true,
    });
    typed = choices.length ? null : input;
    if (isPointing) pointOn(turns.player.pictures, input);
    else turns.player.pictures.onPoint = null;
    turns.player.pictures.showTarget(isPointing ? pointIn(input) : null);
    if (task.kind === "number") input.inputMode = "decimal";
    const choice = ({ value, text, keys }) => {
      const control = button(".choice", text, keys[0].toUpperCase(), () => answer(value));
      control.setAttribute("aria-pressed", value === reply);
      return control;
    };
    const shown = task.kind === "yes_no" ? ["Y", "N"] : [`A–${letter(choices.length - 1)}`];
    const pick = (key) => answer(choices.find(({ keys }) => keys.includes(key)).value);
    context.bind([
      choices.length
        ? {
            keys: choices.flatMap(({ keys }) => keys),
            shown,
            help: "Answer",
            hint: true,
            run: pick,
          }
        : {
            keys: ["Enter"],
            help: "Type or send the answer; Esc leaves the box",
            hint: true,
            run: () => input.focus(),
          },
      { keys: ["0"], help: "I cannot tell", run: () => answer("") },
      ...turns.keys,
    ]);
    fill(
      saved,
      run
        ? ["Your answers are the run ", el("code", {}, run)]
        : "Your answers become a run, for scenebench report.",
    );
    return [
      el("h2.asked", {}, task.question),
      choices.length
        ? el("div.choices", {}, choices.map(choice))
        : form(
            ".inline",
            () => answer(input.value),
            field(`Answer with ${asked}`, input),
            el("button.primary", {}, "Send"),
          ),
      isPointing && el("p.soft", {}, "Or click on the picture."),
      button(".quiet", reply === "" ? "You could not tell" : "I cannot tell", "0", () =>
        answer(""),
      ),
    ];
  }

  fill(
    root,
    context.session.guestTokens && el("div.toolbar", {}, saved, invitation(context, "answer")),
    turns.element,
  );
  await turns.go("here");
}

function pointIn({ value }) {
  const point = value.match(/\d+(\.\d+)?/g)?.map(Number);
  return point?.length === 2 ? { point } : null;
}

/** The picture shows the point that is typed, and a click on it types one. */
function pointOn(pictures, input) {
  const show = () => pictures.showTarget(pointIn(input));
  input.addEventListener("input", show);
  pictures.onPoint = (point) => {
    input.value = `(${point.join(", ")})`;
    input.focus();
    show();
  };
}

function choicesOf({ kind, options }) {
  if (kind === "yes_no") {
    return [
      { value: "yes", text: "Yes", keys: ["y", "1"] },
      { value: "no", text: "No", keys: ["n", "2"] },
    ];
  }
  const choice = (text, index) => ({
    value: letter(index),
    text,
    keys: [letter(index).toLowerCase(), digits(9)[index]],
  });
  return kind === "choice" ? options.map(choice) : [];
}
