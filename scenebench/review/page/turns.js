// What Study and Answer share: one item at a time beside its video, with progress.

import { button, count, el, fill } from "./dom.js";
import { Steps } from "./feedback.js";
import { Player } from "./player.js";
import { movingKeys, progressBar } from "./queue.js";
import { afterSaving } from "./unsaved.js";

export class Turns {
  steps = new Steps();
  player = new Player();
  view = {};
  isMoving = false;
  #head = el("div.tally");
  #body = el("div.turn", { "aria-live": "polite" });
  #context;
  #fetch;
  #draw;
  keys = [...movingKeys((how) => this.move(how)), ...this.player.keys];
  element = el(
    "div.turns",
    {},
    this.player.element,
    el(
      "section.task",
      {},
      this.#head,
      this.#body,
      el(
        "div.buttons",
        {},
        button(".quiet.repeats", "Previous", "↑", () => this.move("previous")),
        button(".quiet.repeats", "Next", "↓", () => this.move("next")),
      ),
    ),
  );

  /** `fetch({ at, move })` gets a view, and `draw(view, before)` gives its elements. */
  constructor(context, fetch, draw) {
    [this.#context, this.#fetch, this.#draw] = [context, fetch, draw];
  }

  move(how) {
    afterSaving(() => this.steps.run(() => this.go(how)));
  }

  async go(move) {
    const before = this.view;
    this.isMoving = true;
    const coming = this.#fetch({ at: before.at, move }).finally(() => (this.isMoving = false));
    const view = (this.view = await coming);
    const isFinished = view.done === view.total;
    fill(
      this.#head,
      el(
        "p",
        {},
        el("b", {}, count(view.done)),
        ` of ${count(view.total)} done`,
        el("span.soft", {}, view.number && `No. ${count(view.number)}`),
      ),
      progressBar([["accepted", view.done]], view.total),
      isFinished &&
        el("p.finished", {}, view.total ? "That is all. Thank you." : "There is nothing to do."),
      isFinished &&
        !this.#context.session.guestTokens &&
        button("", "Next person", null, this.#context.signOut),
    );
    if (!view.media) return;
    this.player.show(view.media);
    fill(this.#body, this.#draw(view, before));
    this.#body.querySelector("[data-focus]")?.focus({ preventScroll: true });
  }
}

/** The address that opens only this mode, for someone else. */
export function invitation({ session }, mode, query = "") {
  if (!session.guestTokens) return null;
  const value = `${location.origin}/?token=${session.guestTokens[mode]}#${mode}${query}`;
  const input = el("input", {
    readonly: true,
    value,
    "aria-label": "Address for guests",
    onfocus: () => input.select(),
  });
  return el(
    "label.invitation",
    { title: "It opens this mode alone, and never a key" },
    el("span", {}, "For guests"),
    input,
  );
}
