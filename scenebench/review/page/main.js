// The frame of the page: the modes, the address and the user's name.

import { get } from "./api.js";
import "./clicks.js";
import { capitalized, el, fill } from "./dom.js";
import { clearToast, complain } from "./feedback.js";
import { bind } from "./keys.js";
import { keepName, knownName, welcome } from "./person.js";
import { afterSaving } from "./unsaved.js";

const main = document.querySelector("main");
const nameInput = document.getElementById("name");
const session = await get("session");
const lastPlaces = {};
let by = knownName(session);
let leaving = new AbortController();

/** Each mode's module has `open(root, context)`. */
async function openMode() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [asked, query] = location.hash.slice(1).split("?");
  const mode = session.modes.includes(asked) ? asked : session.start;
  const links = session.modes.map((name) => {
    const current = name === mode && "page";
    return el(
      "a",
      {
        href: lastPlaces[name] ?? `#${name}`,
        "aria-current": current,
        onclick: (click) => current && click.preventDefault(),
      },
      capitalized(name),
    );
  });
  fill(document.getElementById("modes"), links);
  nameInput.value = by;
  document.title = `${capitalized(mode)} · SceneBench`;
  const root = el(`div.${mode}`);
  fill(main, root);
  bind([]);
  clearToast();
  if (!by) return fill(main, welcome(session, setName));
  const context = {
    by,
    session,
    signal,
    signOut: () => setName(""),
    place: Object.fromEntries(new URLSearchParams(query)),
    bind: (table) => signal.aborted || bind(table),
    remember(place) {
      if (signal.aborted) return;
      const given = Object.entries(place).filter(([, value]) => value);
      lastPlaces[mode] = `#${mode}?${new URLSearchParams(given)}`;
      try {
        history.replaceState(history.state, "", lastPlaces[mode]);
      } catch {
        // Safari refuses while a key is held down, and the next move catches up.
      }
    },
  };
  await (await import(`./${mode}.js`)).open(root, context);
}

function setName(name) {
  keepName(session, (by = name.trim()));
  nameInput.blur();
  openMode().catch(complain);
}

document.getElementById("title").textContent = session.title ?? "";
nameInput.addEventListener("change", () => {
  const name = nameInput.value;
  afterSaving(
    () => setName(name),
    () => (nameInput.value = by),
  );
});
addEventListener("hashchange", ({ oldURL }) =>
  afterSaving(
    () => openMode().catch(complain),
    () => history.replaceState(history.state, "", oldURL),
  ),
);
// A guest's address that is opened again in the same tab loads nothing, but drops the state.
addEventListener(
  "popstate",
  () => !session.guestTokens && by && !knownName(session) && setName(""),
);
openMode().catch(complain);
