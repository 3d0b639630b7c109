// Rating one item of a study after another, on two scales.

import { get, post } from "./api.js";
import { el, fill, letter } from "./dom.js";
import { toast } from "./feedback.js";
import { digits } from "./keys.js";
import { Turns } from "./turns.js";

const SCALES = {
  accuracy: ["Accuracy", "Is the answer right?", "Wrong", "Right"],
  relevance: ["Relevance", "Does the question fit what is shown?", "Not at all", "Fully"],
};

const POLL_MS = 3000;

/** A guest may come before there is a sample. */
async function untilDrawn(root, { by, signal }, run) {
  while (!signal.aborted && !(await get("study/view", { by, run })).study) {
    const advice = "This page will go on by itself when the study's sample has been drawn.";
    fill(root, el("div.sheet", {}, el("h2", {}, "Nothing to rate yet"), el("p.soft", {}, advice)));
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

export async function rateAsGuest(root, context) {
  const { run } = context.place;
  await untilDrawn(root, context, run);
  if (!context.signal.aborted) fill(root, await rate(context, run));
}

export async function rate(context, run) {
  const { by } = context;
  const turns = new Turns(context, (where) => get("study/view", { by, run, ...where }), draw);
  // `given` has the ratings of this visit to the item, which are shown over any earlier ones.
  let [given, sets, isLeaving] = [{}, {}, false];

  const waitingScale = () => Object.keys(SCALES).find((scale) => !given[scale]);
  const shown = () => ({ ...turns.view.ratings, ...given });

  function showRatings() {
    for (const [scale, set] of Object.entries(sets)) {
      set.classList.toggle("waiting", scale === waitingScale());
      set
        .querySelectorAll("button")
        .forEach((point, index) =>
          point.setAttribute("aria-pressed", index + 1 === shown()[scale]),
        );
    }
  }

  /** An item is saved whenever it has both ratings, so correcting one of them is enough. */
  async function give(scale, rating) {
    if (isLeaving || turns.isMoving) return;
    given[scale] = rating;
    showRatings();
    const [view, ratings, isLast] = [turns.view, shown(), !waitingScale()];
    if (!Object.keys(SCALES).every((each) => ratings[each])) return;
    isLeaving = isLast;
    const isSaved = await turns.steps.run(async () => {
      await post("study/rate", { by, run, study: view.study, at: view.at, ...ratings });
      view.ratings = ratings;
      if (isLast) await turns.go("pending");
      toast("Saved");
    });
    if (isLast) isLeaving = false;
    if (!isSaved) given = {};
    showRatings();
  }

  function scaleOf(scale) {
    const [name, ask, lowest, highest] = SCALES[scale];
    const point = (digit) => {
      const state = { "aria-label": `${name} ${digit}` };
      return el("button", { ...state, onclick: () => give(scale, Number(digit)) }, digit);
    };
    const ends = el("p.ends", {}, el("span", {}, lowest), el("span", {}, highest));
    return el(
      "fieldset.scale",
      {},
      el("legend", {}, el("b", {}, name), ask),
      el("div", {}, digits(5).map(point)),
      ends,
    );
  }

  function draw({ item }) {
    given = {};
    sets = Object.fromEntries(Object.keys(SCALES).map((scale) => [scale, scaleOf(scale)]));
    showRatings();
    turns.player.pictures.showTarget(item.point.length ? { point: item.point } : null);
    turns.player.video.pause();
    turns.player.seek(item.start_s);
    const chosen = item.options.find((_, index) => letter(index) === item.answer);
    return [
      el("h2.asked", {}, item.question),
      el(
        "ul.answers",
        {},
        item.options.map((text, index) => el("li", {}, el("b", {}, letter(index)), text)),
      ),
      el(
        "p.proposed",
        {},
        el("small", {}, "Proposed answer"),
        chosen ? `${item.answer}. ${chosen}` : item.answer,
        item.point.length > 0 && ", ringed in the picture",
      ),
      Object.values(sets),
    ];
  }

  const press = (key) => give(waitingScale(), Number(key));
  context.bind([
    { keys: digits(5), shown: ["1–5"], help: "Accuracy, then relevance", hint: true, run: press },
    { keys: ["Backspace"], help: "Start this one again", run: () => turns.move("here") },
    ...turns.keys,
  ]);
  await turns.go("here");
  return turns.element;
}
