// Verify: accept, edit or reject one question after another.

import { get, post } from "./api.js";
import { notices, pastTense, questionWithKey, reasoningSteps } from "./card.js";
import { button, capitalized, el, fill } from "./dom.js";
import { editQuestion } from "./editor.js";
import { Evidence } from "./evidence.js";
import { Steps, complain, toast } from "./feedback.js";
import { Objects } from "./objects.js";
import { movingKeys, stepper } from "./queue.js";
import { Worklist } from "./worklist.js";

const POLL_MS = 3000;
const ROWS_AHEAD = 12; // a scene that is this near is read beforehand

export async function open(root, context) {
  const { by, signal, place } = context;
  const [steps, evidence] = [new Steps(), new Evidence()];
  const worklist = new Worklist(place, (id) => move("here", id));
  const card = el("section.card", { "aria-live": "polite" });
  const reasoning = el("section.reasoning");
  let view = {};
  let sceneShown = Promise.resolve();

  function show(next) {
    const { question, rows } = next;
    const isSame = JSON.stringify(question) === JSON.stringify(view.question);
    view = next;
    worklist.show(view);
    root.classList.toggle("empty", !question);
    context.remember({ ...worklist.filters, id: question?.id });
    if (!question) return fill(card, el("h2.asked", {}, "No question passes these filters."));
    if (isSame) return;
    sceneShown = evidence.show(question);
    const status = el(`span.status.${question.status}`, {}, capitalized(question.status));
    const told = () => notices(question, evidence.scene, (id) => move("here", id));
    const [first, scene] = [told(), evidence.scene];
    fill(card, questionWithKey(question, stepper(move), status), first);
    sceneShown.then(() => evidence.scene !== scene && first.replaceWith(told()));
    fill(reasoning, reasoningSteps(question));
    const ahead = rows.slice(rows.findIndex(({ id }) => id === question.id)).slice(0, ROWS_AHEAD);
    const coming = ahead.find(({ tour }) => tour && tour !== question.tour);
    if (coming) sceneShown.then(() => evidence.prepare(coming));
  }

  const fetchView = (move, id = view.question?.id) =>
    get("verify/view", { ...worklist.filters, move, id });
  const go = async (move, id) => show(await fetchView(move, id));
  const move = (how, id) => steps.run(() => go(how, id));

  async function decide({ id, digest, after, stamp }, verdict, changes = {}, note = "") {
    const decision = { by, id, digest, after, stamp, verdict, changes, note };
    const { overruled } = await post("verify/decide", decision).catch(async (error) => {
      if (error.isConflict) await go("here", id);
      throw error;
    });
    await go("pending", id).catch(complain);
    if (overruled) {
      const theirs = `${overruled.by} had just ${pastTense(overruled.verdict)} that one.`;
      toast(`${theirs} Your verdict stands; U undoes it.`, "caution");
    } else {
      const isFinished = !view.pending && !view.isReading;
      toast(isFinished ? "Saved. This list is all reviewed." : capitalized(pastTense(verdict)));
    }
  }

  function judge(verdict) {
    if (view.question) steps.runIfIdle(() => decide(view.question, verdict));
  }

  function edit(draft) {
    const { question } = view;
    const save = (verdict, changes, note) =>
      decide(question, verdict, changes, note).catch((error) => {
        if (!error.isConflict || view.question?.id !== question.id) throw error;
        const fault = `${error.message} This is their version, with your changes.`;
        edit({ changes, note, fault });
      });
    if (question && !steps.waiting) editQuestion(question, save, draft);
  }

  function undo() {
    steps.run(async () => {
      const { id, verdict, stands } = await post("verify/undo", { by });
      await go("here", id);
      if (!stands) return toast(`Undone: ${verdict}`);
      const theirs = `${stands.by ?? "someone"} has ${pastTense(stands.verdict)} it since`;
      toast(`Your verdict is withdrawn, but ${theirs}, and that stands.`, "caution");
    });
  }

  const showTwin = () => view.question?.twin && move("here", view.question.twin.id);

  function openObjects() {
    steps.run(async () => {
      await sceneShown;
      if (view.question) objects.open(view.question.marks[0]?.id);
    });
  }

  const keys = [
    { keys: ["a"], help: "Accept", run: () => judge("accept") },
    { keys: ["e"], help: "Edit, or add a note", run: () => edit() },
    { keys: ["r"], help: "Reject", run: () => judge("reject") },
    { keys: ["u"], help: "Undo your last verdict", run: undo },
    { keys: ["o"], help: "Correct objects", run: openObjects },
    { keys: ["t"], help: "The same question about the twin", run: showTwin },
    ...movingKeys(move),
    { keys: ["n"], help: "Next to review", hint: true, run: () => move("pending") },
    { keys: ["/"], help: "Search", hint: true, run: () => worklist.search.focus() },
  ];

  function layOut() {
    root.classList.toggle("correcting", objects.isOpen);
    context.bind([...(objects.isOpen ? objects.keys : keys), ...evidence.keys]);
  }

  const reload = () => go("here").then(() => sceneShown);
  const host = { by, signal, steps, layOut, reload, question: () => view.question };
  const objects = new Objects(evidence, host);
  const actions = [
    button(".accept", "Accept", "A", () => judge("accept")),
    button("", "Edit", "E", () => edit()),
    button(".reject", "Reject", "R", () => judge("reject")),
    button(".quiet", "Undo", "U", undo),
    button(".quiet", "Objects", "O", openObjects),
  ];

  get("verify/filters").then((values) => worklist.offer(values), complain);
  const first = await fetchView("here", place.id);
  fill(
    root,
    card,
    evidence.player.element,
    el("div.actions", {}, actions),
    objects.inspector.element,
    evidence.map.element,
    el("div.side", {}, reasoning, evidence.tree.element),
    worklist.element,
  );
  layOut();
  show(first);

  // Other people's verdicts and the audit's flags arrive by themselves.
  const isIdle = () =>
    !(steps.waiting || objects.isOpen || document.hidden || document.querySelector("dialog"));
  const timer = setInterval(async () => {
    if (signal.aborted) return clearInterval(timer);
    const asked = view;
    const next = isIdle() && (await fetchView("here").catch(() => null));
    if (next && view === asked && isIdle()) show(next);
  }, POLL_MS);
}
