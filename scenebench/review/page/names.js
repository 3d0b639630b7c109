// What a person calls the scene's nodes, in place of their ids.

const ID = String.raw`[^\s,?()]*[^\s,?().]`;
const NAMED = new RegExp(String.raw`\b(?:objects?|room) (${ID})(?: and (${ID}))?`, "g");
const LISTED = new RegExp(String.raw`\b(fits|name|not) (${ID}\??(?:, (?!not )${ID}\??)*)`, "g");

export function roomOf(scene, node) {
  while (node && node.level !== "room") node = scene.nodes.find(({ id }) => id === node.parent);
  return node;
}

/** Such as "red chair". */
export function nameOf({ label, attributes }) {
  return typeof attributes?.color === "string" ? `${attributes.color} ${label}` : label;
}

/** A sentence of the audit's or of the log's, with each id that the scene knows as a name. */
export function withNames(text, scene) {
  const name = (id) => {
    const node = scene?.nodes.find((each) => each.id === id);
    const called = node ? nameOf(node) : scene && Object.hasOwn(scene.gone, id) && scene.gone[id];
    return called && `the ${called}`;
  };
  const listed = (entry) => {
    const called = name(entry.replace("?", ""));
    return called && (entry.endsWith("?") ? `perhaps ${called}` : called);
  };
  return text
    .replace(NAMED, (all, first, second) => {
      if (!name(first)) return all;
      return second ? `${name(first)} and ${name(second) || second}` : name(first);
    })
    .replace(LISTED, (all, verb, ids) => {
      const names = ids.split(", ").map(listed);
      return names.every(Boolean) ? `${verb} ${names.join(", ")}` : all;
    });
}
