// Correcting the scene's objects, from within Verify.

import { post } from "./api.js";
import { count } from "./dom.js";
import { aside, complain, toast } from "./feedback.js";
import { Inspector } from "./inspector.js";
import { withNames } from "./names.js";
import { inTreeOrder } from "./tree.js";
import { afterSaving, watch } from "./unsaved.js";

const ZOOM = 2.5;
const NEW_SIDE_M = 0.4;
const NEW_AHEAD_M = 1.2;

export class Objects {
  isOpen = false;
  #id = null;
  #checks = 0;
  #evidence;
  #host;
  inspector = new Inspector({
    save: (fields) => this.#send("scene/correct", fields),
    correct: (fields) => afterSaving(() => this.#send("scene/correct", fields)),
    undo: () => this.#undo(),
    reshape: () => this.#evidence.reshape(this.inspector.box),
    add: () => this.#add(),
    leave: () => this.close(),
  });

  keys = [
    {
      keys: ["ArrowDown", "j"],
      shown: ["↓", "J"],
      help: "Next object",
      hint: true,
      repeats: true,
      run: () => this.#step(1),
    },
    {
      keys: ["ArrowUp", "k"],
      shown: ["↑", "K"],
      help: "Previous",
      hint: true,
      repeats: true,
      run: () => this.#step(-1),
    },
    ...[
      ["e", "label", "Relabel"],
      ["r", "width", "Resize"],
      ["m", "into", "Merge"],
      ["t", "metres", "True size"],
    ].map(([key, name, help]) => ({
      keys: [key],
      help,
      hint: true,
      run: () => this.inspector.use(name),
    })),
    { keys: ["Enter"], help: "Save", run: () => this.inspector.use("save") },
    { keys: ["a"], help: "Confirm a model's object", run: () => this.inspector.use("confirm") },
    { keys: ["d"], help: "Delete", run: () => this.inspector.use("delete") },
    { keys: ["c"], help: "Mark its category complete", run: () => this.inspector.use("complete") },
    { keys: ["n"], help: "Add an object in front of the camera", run: () => this.#add() },
    { keys: ["u"], help: "Undo your last correction", run: () => this.#undo() },
    { keys: ["o", "Escape"], help: "Back to the questions", run: () => this.close() },
  ];

  /** `host` has `by`, `signal`, `steps`, `question()`, `reload()` and `layOut()`. */
  constructor(evidence, host) {
    [this.#evidence, this.#host] = [evidence, host];
    evidence.onSelect = (id) => this.open(id);
    evidence.map.onReshape = (box) => {
      this.inspector.reshape(box);
      evidence.reshape(box);
    };
    const { inspector } = this;
    watch(
      {
        isChanged: () => this.isOpen && Object.keys(inspector.draft()).length > 0,
        save: () => inspector.save(),
        discard: () => this.#select(this.#id),
      },
      host.signal,
    );
  }

  open(id) {
    if (!this.#evidence.scene)
      return toast("This question has no scene that can be corrected yet.");
    afterSaving(() => {
      this.isOpen = true;
      this.#host.layOut();
      this.#evidence.seekObject(id);
      this.#select(id);
    });
  }

  close() {
    afterSaving(() => {
      this.isOpen = false;
      this.#evidence.map.lookAt(null, 1);
      this.#evidence.focus(null);
      this.#host.layOut();
    });
  }

  #select(id, draft) {
    this.#show(
      this.#evidence.scene.nodes.find((node) => node.id === id),
      draft,
    );
  }

  #show(node, draft) {
    this.#id = node?.id;
    this.inspector.show(this.#evidence.scene, node, draft);
    if (this.inspector.box) this.#evidence.map.lookAt(this.inspector.box.center.slice(0, 2), ZOOM);
    this.#evidence.focus({ id: this.#id, box: this.inspector.box });
  }

  #step(by) {
    const objects = inTreeOrder(this.#evidence.scene.nodes).filter(
      ({ level }) => level === "object",
    );
    const next = objects.at((objects.findIndex(({ id }) => id === this.#id) + by) % objects.length);
    if (next) this.open(next.id);
  }

  #add() {
    afterSaving(() => {
      const { scene, footage, player, map } = this.#evidence;
      const [x, y, heading, z] = footage?.poses?.[player.frame] ?? [0, 0, 0, 0];
      const [side, ahead] = [NEW_SIDE_M / scene.metres, NEW_AHEAD_M / scene.metres];
      const center = [
        x + ahead * Math.cos(heading),
        y + ahead * Math.sin(heading),
        map.floorUnder(z) + side / 2,
      ];
      const box = { center, size: [side, side, side], yaw: 0 };
      this.#show({ level: "object", label: "", attributes: {}, box });
      this.inspector.use("label");
    });
  }

  #undo() {
    afterSaving(() => this.#send("scene/undo"));
  }

  /** Promises whether it was saved. */
  #send(path, fields = {}) {
    const { by, steps, question, reload } = this.#host;
    const named = (text) => withNames(text, this.#evidence.scene);
    const showTheirs = async (error) => {
      if (!error.isConflict) throw new Error(named(error.message));
      const draft = this.inspector.draft();
      await reload();
      if (this.#id) this.#select(this.#id, draft);
      const next = this.#id ? " Look at the object, and do it again if you still want to." : "";
      throw new Error(named(error.message) + next);
    };
    return steps.runIfIdle(async () => {
      const about = { by, question: question().id, after: this.#evidence.scene.stamp };
      const { id, undone, stands } = await post(path, { ...about, ...fields }).catch(showTheirs);
      await reload();
      if (this.isOpen) this.#select(fields.into ?? id ?? this.#id);
      const done = undone ? `Undone: ${named(undone)}.` : "Saved.";
      if (stands)
        toast(`Yours is withdrawn, but ${named(stands)} since, and that stands.`, "caution");
      else toast(done);
      this.#check(about.question, !stands && done).catch(complain);
    });
  }

  /** The audit takes a few seconds, in which work goes on. */
  async #check(question, done) {
    const turn = ++this.#checks;
    const { stale } = await post("scene/check", { question });
    if (turn !== this.#checks || this.#host.signal.aborted || !done) return;
    const number = stale === 1 ? "1 question is" : `${stale ? count(stale) : "No"} questions are`;
    aside(`${done} ${number} stale in this scene.`);
  }
}
