// What is drawn over the video: where objects appear, and the box that is being corrected.

import { edges } from "./boxes.js";
import { fill, svg } from "./dom.js";
import { spread } from "./labels.js";

const NEAREST_DEPTH = 0.05;

/** Left, top, right and bottom of the object in this frame. A track has five numbers a frame. */
function boundsIn(track = [], frame) {
  for (let at = 0; at < track.length && track[at] <= frame; at += 5) {
    if (track[at] === frame) return track.slice(at + 1, at + 5);
  }
  return null;
}

const area = ([left, top, right, bottom]) => (right - left) * (bottom - top);

/** `marks` are `{ id, text, colour, isNamed }`, and `spots` are `{ label, frame, u, v }`. */
export function drawHighlights(overlay, footage, frame, { marks = [], spots = [], box }) {
  if (!footage?.size) return fill(overlay);
  const [width, height] = footage.size;
  overlay.setAttribute("viewBox", `0 0 ${width} ${height}`);
  const pixel = Math.max(width / overlay.clientWidth, height / overlay.clientHeight);
  if (!Number.isFinite(pixel)) return fill(overlay);
  const boxed = marks.flatMap((mark) => {
    const bounds = boundsIn(footage.tracks[mark.id], frame);
    if (!bounds) return [];
    const [x, y, right, bottom] = bounds;
    const shape = svg("rect", { x, y, width: right - x, height: bottom - y, rx: 3 * pixel });
    return { ...mark, shape, left: x, y: y + (y > 20 * pixel ? -10 : 12) * pixel };
  });
  const ringed = spots
    .filter((spot) => spot.frame === frame)
    .map(({ label, u, v }) => {
      const ring = { cx: u, cy: v, r: 9 * pixel };
      const shape = [svg("circle.halo", ring), svg("circle.spot", ring)];
      return {
        text: label,
        colour: "var(--spot)",
        isNamed: true,
        shape,
        left: u + 13 * pixel,
        y: v,
      };
    });
  const clamped = (middle, size, most) => Math.max(size / 2, Math.min(middle, most - size / 2));
  const keepIn = (label) => ({
    ...label,
    x: clamped(label.x, label.width, width),
    y: clamped(label.y, label.height, height),
  });
  const labels = [...ringed, ...boxed].map((label) => {
    const own = (8 * label.text.length + 2) * pixel;
    return { ...label, x: label.left + own / 2, width: own, height: 17 * pixel };
  });
  const shapes = spread(labels, keepIn).map(({ id, text, colour, isNamed, shape, x, y }) =>
    svg(
      isNamed ? "g" : "g.other",
      { style: { color: colour }, "data-id": id },
      shape,
      svg("text", { x, y, "font-size": 13 * pixel }, text),
    ),
  );
  const projection = footage.projections?.[frame];
  return fill(
    overlay,
    shapes.reverse(),
    box && projection && wireframe(box, projection, footage.size),
  );
}

function wireframe(box, matrix, [width, height]) {
  const project = (point) =>
    [0, 4, 8].map((row) =>
      point.reduce((sum, value, n) => sum + value * matrix[row + n], matrix[row + 3]),
    );
  const lines = edges(box).map((ends) => {
    const [far, near] = ends.map(project).sort((a, b) => b[2] - a[2]);
    if (far[2] <= NEAREST_DEPTH) return "";
    const share = near[2] < NEAREST_DEPTH ? (far[2] - NEAREST_DEPTH) / (far[2] - near[2]) : 1;
    const cut = far.map((value, n) => value + share * (near[n] - value));
    return `M${[far, cut].map(([u, v, depth]) => `${u / depth} ${v / depth}`).join("L")}`;
  });
  return svg("svg", { width, height }, svg("path.wire", { d: lines.join("") }));
}

/** The id of the smallest object under a click on the overlay. */
export function objectAt(overlay, footage, frame, event) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(
    overlay.getScreenCTM().inverse(),
  );
  const hits = Object.entries(footage?.tracks ?? {})
    .map(([id, track]) => [id, boundsIn(track, frame)])
    .filter(([, b]) => b && b[0] <= x && x <= b[2] && b[1] <= y && y <= b[3]);
  return hits.sort(([, a], [, b]) => area(a) - area(b))[0]?.[0];
}

/** The frame in which the object is largest, and if possible whole. */
export function bestFrame(footage, id) {
  const track = footage?.tracks[id] ?? [];
  let best = { frame: null, worth: 0 };
  for (let at = 0; at < track.length; at += 5) {
    const bounds = track.slice(at + 1, at + 5);
    const isWhole =
      bounds[0] > 0 && bounds[1] > 0 && bounds[2] < footage.size[0] && bounds[3] < footage.size[1];
    const worth = area(bounds) * (isWhole ? 1 : 0.001);
    if (worth > best.worth) best = { frame: track[at], worth };
  }
  return best.frame;
}
