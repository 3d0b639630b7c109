"use strict";
// Text from files and models only ever enters the page through append(), as text nodes.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const PAGE = 40;
let waiting = [];

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter(Boolean));
  return node;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const colour = (run) => data.colours[run % data.colours.length];
const dot = (run) => html("i", { style: `background:${colour(run)}` });

function picture(number, caption) {
  if (number == null) return html("small", {}, `${caption ?? "picture"} not included`);
  const image = html("img", { src: data.pictures[number], alt: caption ?? "Sent to the model" });
  image.onclick = () => {
    byId("zoom").firstChild.src = image.src;
    byId("zoom").showModal();
  };
  return html("div", {}, image, caption && html("small", {}, caption));
}

function map(trail, run) {
  const [width, height] = trail.size;
  const r = Math.max(width, height * 0.75) / (trail.explores ? 40 : 90);
  const cone = `M0 0L${3.2 * r} ${-1.7 * r}A${3.6 * r} ${3.6 * r} 0 0 1 ${3.2 * r} ${1.7 * r}Z`;
  const points = trail.poses.map(([x, y]) => `${x},${y}`).join(" ");
  const cones = trail.poses.map(([x, y, heading]) =>
    svg("path", { d: cone, opacity: 0.35, transform: `translate(${x} ${y}) rotate(${heading})` }));
  const stops = trail.poses.map(([x, y], n) =>
    svg("g", { transform: `translate(${x} ${y})` },
      svg("title", {}, `${trail.explores ? "Step" : "Frame"} ${trail.names[n]}`),
      svg("circle", { r, stroke: "#fff", "stroke-width": r / 6 }),
      trail.explores && svg("text", { fill: "#fff", "font-size": 1.25 * r, "text-anchor": "middle", y: 0.44 * r },
        String(trail.names[n]))));
  return svg("svg", { viewBox: `0 0 ${width} ${height}`, fill: colour(run), role: "img", "aria-label": "Trail" },
    trail.map != null && svg("image", { href: data.pictures[trail.map], width, height }),
    trail.explores && svg("polyline", { points, fill: "none", stroke: colour(run), "stroke-width": r / 3,
      "stroke-dasharray": r / 2 }),
    ...cones, ...stops);
}

function step(content, index) {
  return html("div", { class: "step" },
    html("details", {}, html("summary", {}, `Step ${index + 1}`), html("pre", {}, content.prompt)),
    html("div", { class: "pictures" }, ...content.pictures.map((number) => picture(number))),
    content.reply && html("pre", {}, content.reply),
    content.action && html("small", {}, content.action),
    content.feedback && html("small", {}, content.feedback));
}

function episode(answer, run) {
  if (!answer) return null;
  const read = answer.status === "read" ? `read as ${String(answer.parsed).slice(0, 80)}` : answer.status;
  const steps = answer.steps ?? [];
  const frames = (answer.frames ?? []).map(([frame, number]) => picture(number, `frame ${frame}`));
  return html("div", { class: "episode" },
    html("h3", {}, dot(run), data.runs[run], html("span", {}, `${read} · score ${answer.score}`)),
    html("div", {},
      html("div", { class: "pictures" }, ...frames),
      ...steps.map(step),
      answer.reply !== steps.at(-1)?.reply && answer.reply && html("pre", {}, answer.reply)),
    answer.trail && map(answer.trail, run));
}

function mark(answer, run) {
  if (!answer) return html("span", { class: "mark" });
  const grade = answer.score >= 0.75 ? "good" : answer.score > 0 ? "part" : "bad";
  const shown = answer.status === "read" ? answer.score.toFixed(1) : "–";
  return html("span", { class: `mark ${grade}`, title: `${data.runs[run]}: ${answer.status}` }, dot(run), shown);
}

function row(question) {
  const asked = html("span", { class: "asked" }, html("small", {}, `${question.id} · ${question.type}`), question.text);
  const details = html("details", {}, html("summary", {}, asked, ...question.answers.map(mark)));
  details.addEventListener("toggle", () => filled(details, {}, [
    html("pre", {}, `${question.text}\n\nKey: ${question.key}`),
    question.images.length > 0 && html("div", { class: "pictures" }, ...question.images.map((index) => picture(index))),
    ...question.answers.map(episode),
  ]), { once: true });
  return details;
}

const RESULTS = {
  "": () => true,
  wrong: (answers) => answers.some((answer) => answer.score < 0.5),
  split: (answers) => new Set(answers.map((answer) => answer.score >= 0.5)).size > 1,
  unread: (answers) => answers.some((answer) => answer.status !== "read"),
};

function showMore() {
  byId("list").append(...waiting.splice(0, PAGE).map(row));
  byId("more").hidden = !waiting.length;
}

function filter() {
  const [words, type] = [byId("search").value.toLowerCase(), byId("type").value];
  waiting = data.questions.filter((question) => {
    const answers = question.answers.filter(Boolean);
    const texts = [question.id, question.text, ...answers.map((answer) => answer.reply ?? "")];
    return (!type || question.type === type) && RESULTS[byId("result").value](answers)
      && texts.some((text) => text.toLowerCase().includes(words));
  });
  byId("count").textContent = `${waiting.length} of ${data.questions.length}`;
  byId("list").replaceChildren();
  showMore();
}

function openLinked() {
  const id = new URLSearchParams(location.hash.slice(1)).get("question");
  const question = data.questions.find((candidate) => candidate.id === id);
  if (!question) return;
  const details = row(question);
  byId("list").prepend(details);
  details.open = true;
  details.scrollIntoView();
}

const types = [...new Set(data.questions.map((question) => question.type))].sort();
byId("type").append(...types.map((type) => html("option", { value: type }, type)));
for (const id of ["search", "type", "result"]) byId(id).oninput = filter;
byId("more").onclick = showMore;
byId("zoom").onclick = () => byId("zoom").close();
window.onhashchange = openLinked;
filter();
openLinked();
