// What has been typed and not yet saved, which is never dropped without asking.

import { choose } from "./dom.js";

const drafts = new Set();
const changed = () => [...drafts].find((draft) => draft.isChanged());

/** A draft has `isChanged()`, `discard()`, and `save()`, which promises whether it was saved. */
export function watch(draft, signal) {
  drafts.add(draft);
  signal.addEventListener("abort", () => drafts.delete(draft));
}

/** Go on at once if nothing would be lost, and otherwise as the person chooses. */
export async function afterSaving(goOn, stay = () => {}) {
  const draft = changed();
  if (!draft) return goOn();
  const text = "What you have entered here has not been saved.";
  const choice = await choose("Save your changes?", text, ["Save", "Discard", "Keep editing"]);
  if (choice === "Discard") draft.discard();
  return choice === "Discard" || (choice === "Save" && (await draft.save())) ? goOn() : stay();
}

addEventListener("beforeunload", (event) => changed() && event.preventDefault());
