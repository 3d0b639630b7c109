// Upright boxes, `{ center, size, yaw }`, in the map's frame.

const SIGNS = [
  [-1, -1],
  [1, -1],
  [1, 1],
  [-1, 1],
];

export const turned = ([x, y], angle) => [
  x * Math.cos(angle) - y * Math.sin(angle),
  x * Math.sin(angle) + y * Math.cos(angle),
];

/** The four corners on the floor, in order around it. */
export function footprint({ center, size, yaw }) {
  return SIGNS.map(([sx, sy]) => {
    const [x, y] = turned([(sx * size[0]) / 2, (sy * size[1]) / 2], yaw);
    return [center[0] + x, center[1] + y];
  });
}

/** The twelve edges, each as two points. */
export function edges(box) {
  const [low, high] = [-0.5, 0.5].map((side) =>
    footprint(box).map((point) => [...point, box.center[2] + side * box.size[2]]),
  );
  return [0, 1, 2, 3].flatMap((n) => [
    [low[n], low[(n + 1) % 4]],
    [high[n], high[(n + 1) % 4]],
    [low[n], high[n]],
  ]);
}

/** With one corner at `point`, and the opposite one where it was. */
export function withCorner(box, corner, point) {
  const fixed = footprint(box)[(corner + 2) % 4];
  const sides = turned([point[0] - fixed[0], point[1] - fixed[1]], -box.yaw);
  return {
    yaw: box.yaw,
    center: [(point[0] + fixed[0]) / 2, (point[1] + fixed[1]) / 2, box.center[2]],
    size: [...sides.map((side) => Math.max(Math.abs(side), 0.01)), box.size[2]],
  };
}

/** The two nearest points of two outlines that do not cross. An outline may be a single point. */
export function nearestPoints(first, second) {
  const onSide = (point, start, end) => {
    const [dx, dy] = [end[0] - start[0], end[1] - start[1]];
    const along =
      ((point[0] - start[0]) * dx + (point[1] - start[1]) * dy) / (dx * dx + dy * dy || 1);
    const share = Math.min(Math.max(along, 0), 1);
    return [start[0] + share * dx, start[1] + share * dy];
  };
  const across = (corners, outline) =>
    corners.flatMap((point) =>
      outline.map((start, n) => [point, onSide(point, start, outline.at(n - 1))]),
    );
  const length = ([a, b]) => Math.hypot(a[0] - b[0], a[1] - b[1]);
  return [...across(first, second), ...across(second, first)].sort(
    (a, b) => length(a) - length(b),
  )[0];
}
