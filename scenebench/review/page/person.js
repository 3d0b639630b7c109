// Whose work this is. A browser may be shared, so a name is never carried over unasked.

import { el, field, form } from "./dom.js";

/** A guest's name lasts only until the tab is sent elsewhere, and the owner's for the tab. */
export function knownName(session) {
  if (!session.guestTokens) return history.state?.name ?? "";
  const isAnother = ![null, session.name].includes(localStorage.getItem("name"));
  return sessionStorage.getItem("name") ?? (isAnother ? "" : session.name);
}

export function keepName(session, name) {
  if (!session.guestTokens) {
    // It must differ from the address that was given out, or opening that again is a mere reload.
    const place = new URLSearchParams(location.hash.split("?")[1]);
    place.set("named", "1");
    return history.replaceState({ name }, "", `#${session.start}?${place}`);
  }
  for (const storage of [sessionStorage, localStorage]) storage.setItem("name", name);
}

export function welcome(session, start) {
  const value = session.guestTokens && localStorage.getItem("name");
  const input = el("input", { value, required: true, maxlength: 80, autocomplete: "off" });
  queueMicrotask(() => (input.focus(), input.select()));
  return form(
    ".sheet",
    () => start(input.value),
    el("h2", {}, "Welcome"),
    el("p.soft", {}, "Your work is saved under this name. Give the same one to carry on later."),
    field("Name", input),
    el("button.primary", {}, "Start"),
  );
}
