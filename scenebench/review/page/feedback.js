// Telling the user what happened, and doing one thing at a time.

const box = document.getElementById("toast");
let timer;

export function toast(text, kind = "news") {
  box.textContent = text;
  box.className = kind;
  clearTimeout(timer);
  timer = setTimeout(clearToast, kind === "news" ? 2200 : 9000);
}

/** News that comes late, and must not hide a fault or a caution. */
export function aside(text) {
  if (!box.textContent || box.className === "news") toast(text);
}

export const clearToast = () => box.replaceChildren();
export const complain = (error) => toast(error.message, "error");

/** Runs steps in order. A held key cannot pile them up, and failures are shown. */
export class Steps {
  waiting = 0;
  #last = Promise.resolve();

  /** Promises whether the step was done. */
  async run(step) {
    if (this.waiting > 8) return false;
    this.#count(1);
    this.#last = this.#last
      .then(step)
      .then(
        () => true,
        (error) => (complain(error), false),
      )
      .finally(() => this.#count(-1));
    return this.#last;
  }

  #count(change) {
    this.waiting += change;
    document.querySelector("main").ariaBusy = this.waiting > 0;
  }

  /** For a judgement of what is on the screen, which must not fall on the next thing. */
  async runIfIdle(step) {
    return !this.waiting && this.run(step);
  }
}
