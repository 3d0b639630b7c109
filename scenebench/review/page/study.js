// Study: draw a sample, rate it, and see the results. A guest only rates.

import { get, post } from "./api.js";
import { button, choose, count, el, field, fill, form, select, when } from "./dom.js";
import { Steps } from "./feedback.js";
import { rate, rateAsGuest } from "./rating.js";
import { results } from "./results.js";
import { invitation } from "./turns.js";

const TABS = { sample: "Sample", rate: "Rate", results: "Results" };

export async function open(root, context) {
  if (!context.session.guestTokens) return rateAsGuest(root, context);
  const steps = new Steps();
  const go = (run, tab) => steps.run(() => show(run, tab));

  async function show(run, asked) {
    const subjects = await get("study/subjects");
    const subject = subjects.find((each) => each.run === run) ?? subjects[0];
    const tab = !subject.current ? "sample" : asked in TABS ? asked : "rate";
    run = subject.run;
    context.remember({ run, tab });
    context.bind([]);
    const tabs = Object.entries(TABS).map(([name, text]) => {
      const state = {
        "aria-pressed": String(name === tab),
        disabled: !subject.current && name !== "sample",
      };
      return el("button", { ...state, onclick: () => go(run, name) }, text);
    });
    const toolbar = el(
      "div.toolbar",
      {},
      el("div.tabs", {}, tabs),
      subjects.length > 1 &&
        select(
          "What is rated",
          subjects.map((each) => [each.run, each.label]),
          run,
          go,
        ),
      subject.current && invitation(context, "study", `?run=${run}`),
    );
    const bodies = {
      sample: () => sampleForm(subject),
      rate: () => rate(context, run),
      results: () => results(run),
    };
    fill(root, toolbar, await bodies[tab]());
    root.querySelector(".sheet input")?.focus();
  }

  function sampleForm({ run, current, samples }) {
    const number = (value, min) =>
      el("input", { type: "number", value, min, max: 2000, required: true });
    const inputs = { clean: number(100, 1), controls: number(25, 0), scenes: number(10, 1) };
    const start = async () => {
      const sizes = Object.entries(inputs).map(([name, input]) => [name, input.valueAsNumber]);
      const asked = { by: context.by, run, ...Object.fromEntries(sizes) };
      try {
        await post("study/start", asked);
      } catch (error) {
        if (!error.isConflict) throw error;
        const text = `${error.message} Raters would be moved to the new one. You can return to it later.`;
        const answers = ["Keep this sample", "Draw a new one"];
        if ((await choose("Put this study aside?", text, answers)) !== answers[1]) return;
        await post("study/start", { ...asked, replaces: current });
      }
      await show(run, "rate");
    };
    const resume = async (study) => {
      await post("study/resume", { by: context.by, run, study });
      await show(run, "sample");
    };
    const sample = ({ study, at, items, ratings }) =>
      el(
        "li",
        {},
        el(
          "span",
          {},
          [when(at), `${count(items)} items`, `${count(ratings)} rated`]
            .filter(Boolean)
            .join(" · "),
        ),
        study === current
          ? el("span.status.accepted", {}, "Being rated")
          : button("", "Return to it", null, () => steps.runIfIdle(() => resume(study))),
      );
    return form(
      ".sheet",
      () => steps.runIfIdle(start),
      el("h2", {}, "Draw a sample"),
      el(
        "p.soft",
        {},
        "Items are drawn evenly from the scenes. " +
          "Controls have a wrong answer, or the wrong scene's video, " +
          "and nobody is told which they are.",
      ),
      el(
        "div.pairs",
        {},
        field("Clean items", inputs.clean),
        field("Controls", inputs.controls),
        field("Scenes", inputs.scenes),
      ),
      el("button.primary", {}, current ? "Draw a new sample" : "Draw the sample"),
      el("ul.samples", {}, samples.toReversed().map(sample)),
    );
  }

  await show(context.place.run ?? "", context.place.tab);
}
