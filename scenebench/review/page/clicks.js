// The second click of a double click would fall on whatever the first has brought up.

const DOUBLE_TAP_MS = 400;
const NEAR_PIXELS = 30;
let last = { timeStamp: -Infinity };
let isTouch = false;

function isSecond(click) {
  const isNear =
    Math.hypot(click.clientX - last.clientX, click.clientY - last.clientY) < NEAR_PIXELS;
  // Not every touch screen counts its taps.
  return (
    click.detail > 1 || (isTouch && isNear && click.timeStamp - last.timeStamp < DOUBLE_TAP_MS)
  );
}

function dropIfSecond(click) {
  if (!click.detail) return; // by a key
  if (isSecond(click) && !click.target.closest(".repeats, label, input, select, textarea")) {
    click.preventDefault();
    click.stopPropagation();
    click.target.closest("button")?.blur();
  }
  last = click;
}

document.addEventListener("pointerdown", (down) => (isTouch = down.pointerType === "touch"), true);
document.addEventListener("click", dropIfSecond, true);
