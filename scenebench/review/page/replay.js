// Replay: step through episodes, one run alone or two side by side.

import { get } from "./api.js";
import { questionWithKey } from "./card.js";
import { colour, count, el, field, fill, select, spaced } from "./dom.js";
import { episodeColumn, scoreSign } from "./episode.js";
import { Steps } from "./feedback.js";
import { SceneMap } from "./map.js";
import { Player } from "./player.js";
import { movingKeys, searchBox, showRows, stepper } from "./queue.js";

const SHOWN = [
  ["all", "All questions"],
  ["wrong", "Score under 0.5"],
  ["differing", "The runs differ"],
];

export async function open(root, context) {
  const { runs, types } = await get("replay/choices");
  if (!runs.length) {
    const advice =
      "Runs in runs/ beside the questions appear here. Name others: scenebench review RUN RUN.";
    root.className = "";
    return fill(root, el("div.sheet", {}, el("h2", {}, "No runs yet"), el("p.soft", {}, advice)));
  }
  const { place, session } = context;
  const known = (key) => runs.some(([each]) => each === key) && key;
  const chosen = {
    first: known(place.first) || runs[0][0],
    second: known(place.second) || (!place.first && session.comparesRuns ? runs[1][0] : ""),
    show: place.show ?? "all",
    type: place.type ?? "",
    words: place.words ?? "",
  };
  const [steps, map, player] = [new Steps(), new SceneMap(), new Player()];
  const [list, foot] = [el("ol.rows"), el("p.foot")];
  const [card, columns] = [
    el("section.card", { "aria-live": "polite" }),
    el("div.episodes", { tabindex: 0 }),
  ];
  let [view, number] = [{}, 0];

  const move = (how, id) => steps.run(() => go(how, id));

  async function go(how, id = view.question?.id) {
    view = await get("replay/view", { ...chosen, move: how, id });
    const { question, rows = [] } = view;
    context.remember({ ...chosen, id: question?.id });
    root.classList.toggle("empty", !question);
    showRows(
      list,
      rows,
      question?.id,
      (row) => row.scores.map(scoreSign),
      (id) => move("here", id),
    );
    fill(foot, question ? `${count(view.number)} of ${count(view.listed)}` : "None");
    if (!question) return fill(card, el("h2.asked", {}, "No question passes these filters."));
    fill(card, questionWithKey(question, stepper(move)));
    player.show(view.media);
    showStep(0);
  }

  /** The runs move together, and one with fewer steps waits at its last. */
  function showStep(wanted) {
    if (!view.question) return;
    number = Math.max(
      0,
      Math.min(wanted, Math.max(...view.episodes.map(({ steps }) => steps.length)) - 1),
    );
    const own = ({ steps }) => Math.min(number, steps.length - 1);
    const wasOpen = [...columns.querySelectorAll("details[open] summary")].map(
      (summary) => summary.textContent,
    );
    fill(
      columns,
      view.episodes.map((episode, index) =>
        episodeColumn(episode, own(episode), colour(index), showStep),
      ),
    );
    columns
      .querySelectorAll("details")
      .forEach((fold) => (fold.open = wasOpen.includes(fold.firstChild.textContent)));
    const trail = (episode, index) => {
      const poses = episode.steps.map(({ pose }) => pose);
      return {
        poses,
        framePoses: episode.framePoses ?? [],
        step: own(episode),
        colour: colour(index),
      };
    };
    map.show({ plans: view.plan ? [view.plan] : [], trails: view.episodes.map(trail) });
  }

  const choose = (name) => (value) => {
    chosen[name] = value;
    move("here");
  };
  const menu = (name, label, choices) => select(label, choices, chosen[name], choose(name));
  const search = searchBox(chosen.words, choose("words"));
  const filters = [
    field("Run", menu("first", "Run", runs)),
    field("Compare with", menu("second", "Compare with", [["", "Nothing"], ...runs])),
    search,
    menu("show", "Show", SHOWN),
    menu("type", "Type", [["", "All types"], ...types.map((type) => [type, spaced(type)])]),
  ];
  const queue = el(
    "section.queue",
    { "aria-label": "Questions" },
    el("div.filters", {}, filters),
    list,
    foot,
  );
  fill(root, card, columns, el("div.side", {}, map.element, player.element), queue);
  const togglePrompts = () =>
    columns.querySelectorAll("details").forEach((fold) => (fold.open = !fold.open));
  context.bind([
    {
      keys: ["ArrowLeft", "ArrowRight"],
      help: "Step",
      hint: true,
      repeats: true,
      run: (key) => showStep(number + (key === "ArrowLeft" ? -1 : 1)),
    },
    ...movingKeys(move),
    { keys: ["p"], help: "Prompts", hint: true, run: togglePrompts },
    { keys: ["/"], help: "Search", hint: true, run: () => search.focus() },
    ...player.keys.filter(({ keys }) => !keys.includes("ArrowLeft")),
  ]);
  fill(foot, "Scoring…");
  await go("here", place.id);
}
