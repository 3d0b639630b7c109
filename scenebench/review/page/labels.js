// Moving labels apart, so that none is printed over another.

const WAYS = [90, 270, 0, 180, 45, 135, 225, 315].map((degrees) => (degrees * Math.PI) / 180);
const MOST_RINGS = 12;

const overlap = (a, b) =>
  2 * Math.abs(a.x - b.x) < a.width + b.width && 2 * Math.abs(a.y - b.y) < a.height + b.height;

/** Each is `{ x, y, width, height }` about its middle, and gets the nearest place that is free. */
export function spread(labels, keepIn = (label) => label) {
  const placed = [];
  const freePlace = (label) => {
    for (let ring = 0; ring <= MOST_RINGS; ring++) {
      const reach = 1.05 * ring * label.height;
      for (const way of WAYS) {
        const [x, y] = [label.x + reach * Math.cos(way), label.y + reach * Math.sin(way)];
        const moved = keepIn({ ...label, x, y });
        if (!placed.some((other) => overlap(moved, other))) return moved;
      }
    }
    return label;
  };
  for (const label of labels) placed.push(freePlace(label));
  return placed;
}
