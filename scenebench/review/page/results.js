// What a study's ratings show.

import { apiAddress, get } from "./api.js";
import { capitalized, count, el, fill, spaced } from "./dom.js";
import { complain } from "./feedback.js";

const fixed = (value) => (value === null || value === undefined ? "–" : value.toFixed(2));
const percent = (share) => (share === undefined ? "–" : `${Math.round(100 * share)}%`);
const chance = (p) =>
  p === null || p === undefined ? "–" : p < 0.001 ? p.toExponential(0) : p.toFixed(3);

function table(heads, rows) {
  const row = ([first, ...rest]) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, first),
      rest.map((cell) => el("td", {}, cell)),
    );
  const head = el(
    "thead",
    {},
    el(
      "tr",
      {},
      heads.map((text) => el("th", { scope: "col" }, text)),
    ),
  );
  return el("div.wide", { tabindex: 0 }, el("table", {}, head, el("tbody", {}, rows.map(row))));
}

function bar(counts) {
  const total = counts.reduce((sum, number) => sum + number);
  const part = (number, index) =>
    number > 0 &&
    el(
      `i.rating-${index + 1}`,
      { style: { "flex-grow": number } },
      number / total >= 0.12 && percent(number / total),
    );
  const label = counts.map((number, index) => `${number} rated ${index + 1}`).join(", ");
  return el("div.bar", { role: "img", "aria-label": label, title: label }, counts.map(part));
}

function scale([name, { groups, alpha, alpha_clean }]) {
  const rows = Object.entries(groups).map(([group, found]) => [
    el(group.startsWith("wrong") ? "span.part" : "span", {}, capitalized(spaced(group))),
    bar(found.counts),
    count(found.items),
    fixed(found.mean),
    percent(found.clean_rated_higher),
    chance(found.p),
  ]);
  const legend = el(
    "span.scale-legend",
    {},
    [1, 2, 3, 4, 5].map((rating) => el(`i.rating-${rating}`, {}, rating)),
  );
  const agreement =
    `Agreement between raters (Krippendorff's ordinal α): ${fixed(alpha)}, ` +
    `and ${fixed(alpha_clean)} on clean items alone.`;
  return [
    el("h2", {}, capitalized(name)),
    table(["Group", legend, "Items", "Mean", "Clean higher", "p"], rows),
    el("p.soft", {}, agreement),
  ];
}

function judge(found) {
  const title = el("h2", {}, "The judge against people");
  if (!found)
    return [
      title,
      el(
        "p.soft",
        {},
        "This needs two rated answers that a judge has marked. Run scenebench score with --judge.",
      ),
    ];
  const heads = [
    "Judge",
    "Answers",
    "Spearman ρ",
    "Weighted κ",
    "Same",
    "Within 1",
    "Its mean",
    "People's",
  ];
  const { model, answers, spearman, weighted_kappa, exact, within_one, judge_mean, people_mean } =
    found;
  const row = [
    model,
    count(answers),
    fixed(spearman),
    fixed(weighted_kappa),
    percent(exact),
    percent(within_one),
    fixed(judge_mean),
    fixed(people_mean),
  ];
  return [title, table(heads, [row])];
}

export async function results(run, root = el("div.results"), attentiveOnly = false) {
  const query = { run, attentive_only: attentiveOnly };
  const found = await get("study/results", query);
  if (!found.raters.length) return fill(root, el("p.soft", {}, "Nothing has been rated yet."));
  const onchange = ({ target }) =>
    results(run, root, target.checked).then(() => root.querySelector("input").focus(), complain);
  const raters = found.raters.map(
    ({ name, rated, controls, missed, misses_controls, never_varies }) => [
      [
        name,
        misses_controls && el("span.status.rejected", {}, "Misses controls"),
        never_varies && el("span.status.rejected", {}, "Same rating throughout"),
      ],
      `${count(rated)} of ${count(found.items)}`,
      `${missed} of ${controls}`,
    ],
  );
  return fill(
    root,
    found.simulated &&
      el(
        "ul.notices",
        {},
        el(
          "li.caution",
          {},
          el("b", {}, "Simulated"),
          "Some or all of these ratings are not from people.",
        ),
      ),
    el(
      "div.buttons",
      {},
      el(
        "label",
        {},
        el("input", { type: "checkbox", checked: attentiveOnly, onchange }),
        " Leave out the raters who are flagged",
      ),
      el("a", { href: apiAddress("study/plot.pdf", query), download: "study.pdf" }, "Plot as PDF"),
    ),
    Object.entries(found.scales).map(scale),
    el(
      "p.soft",
      {},
      "Each p is from a two-sided Mann–Whitney test of items' means, against the clean items.",
    ),
    run && judge(found.judge),
    el("h2", {}, "Raters"),
    table(["Name", "Rated", "Controls missed"], raters),
  );
}
