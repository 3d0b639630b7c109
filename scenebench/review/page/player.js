// A question's video or picture, with a layer to draw on.

import { mediaAddress } from "./api.js";
import { button, el, fill, svg } from "./dom.js";
import { Pictures } from "./pictures.js";

const SPEEDS = [1, 2, 4, 0.5];
const clock = (seconds) =>
  `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

export class Player {
  onFrame = () => {};
  overlay = svg("svg.overlay", { "aria-hidden": "true" });
  lanes = el("div.lanes", { "aria-hidden": "true" });
  video = el("video", { playsinline: true, preload: "auto", "aria-label": "The tour" });
  pictures = new Pictures();
  #name = null;
  #fps = null;
  #screen = el("div.screen", {}, this.video, this.overlay);
  #note = el("p.soft");
  #time = el("span.time");
  #play = button(".play.repeats", "Play", null, () => this.toggle());
  #speed = button(".speed.repeats", "1×", null, () => this.#nextSpeed());
  #slider = el("input", {
    type: "range",
    step: "any",
    value: 0,
    "aria-label": "Time in the video",
  });
  #controls = el(
    "div.controls",
    {},
    this.#play,
    el("div.track", {}, this.lanes, this.#slider),
    this.#time,
    this.#speed,
  );
  element = el(
    "section.player",
    {},
    el("div.stage", {}, this.#screen, this.pictures.element, this.#note),
    this.#controls,
  );

  keys = [
    { keys: [" "], help: "Play", hint: true, run: () => this.toggle() },
    {
      keys: ["ArrowLeft", "ArrowRight"],
      help: "Seek",
      hint: true,
      repeats: true,
      run: (key) => this.seek(this.video.currentTime + (key === "ArrowLeft" ? -1 : 1)),
    },
    {
      keys: [",", "."],
      help: "One frame back or on",
      repeats: true,
      run: (key) => this.seek(this.video.currentTime + (key === "," ? -1 : 1) / (this.#fps ?? 24)),
    },
    { keys: [">"], help: "Speed", run: () => this.#nextSpeed() },
  ];

  constructor() {
    const { video } = this;
    video.muted = true;
    this.element.hidden = true;
    this.#slider.addEventListener("input", () => this.seek(Number(this.#slider.value)));
    video.addEventListener("error", () => this.#showInstead("This browser cannot play the video."));
    for (const type of ["loadedmetadata", "seeked", "timeupdate", "play", "pause"]) {
      video.addEventListener(type, () => this.#update());
    }
    const follow = () => {
      this.#update();
      if (!video.paused) requestAnimationFrame(follow);
    };
    video.addEventListener("play", follow);
  }

  /** A video that is already showing is not loaded again. One that is extra starts hidden. */
  show(media, fps = null) {
    const { video, images, missing, isVideoExtra } = media;
    this.#fps = fps;
    if (video !== this.#name) {
      this.#name = video;
      this.video.pause();
      if (video) this.video.src = mediaAddress(video);
    }
    this.pictures.show(media);
    this.showVideo(!isVideoExtra);
    fill(
      this.#note,
      missing.map((kind) => `The ${kind} is missing or cannot be shown. `),
    );
    this.element.hidden = !(video || images.length || missing.length);
  }

  get isVideoShown() {
    return !this.#screen.hidden;
  }

  showVideo(isShown) {
    this.#screen.hidden = this.#controls.hidden = !(isShown && this.#name);
    if (!isShown) this.video.pause();
    this.onFrame();
  }

  get frame() {
    return Math.floor(this.video.currentTime * (this.#fps ?? 0) + 1e-3);
  }

  seek(seconds) {
    this.video.currentTime = Math.max(0, seconds);
  }

  /** To the middle of the frame's time, so that rounding cannot show its neighbour. */
  seekFrame(frame) {
    this.video.pause();
    if (this.#fps) this.seek((frame + 0.5) / this.#fps);
  }

  toggle() {
    if (!this.video.paused) this.video.pause();
    else if (this.isVideoShown) this.video.play().catch(() => {}); // a pause may overtake it
  }

  #nextSpeed() {
    const speed = SPEEDS[(SPEEDS.indexOf(this.video.playbackRate) + 1) % SPEEDS.length];
    this.video.playbackRate = this.video.defaultPlaybackRate = speed;
    fill(this.#speed, `${speed}×`);
  }

  #showInstead(note) {
    this.#screen.hidden = this.#controls.hidden = true;
    fill(this.#note, note);
  }

  #update() {
    const { currentTime, duration, paused, seeking } = this.video;
    if (!duration) return;
    this.#slider.max = duration;
    this.#slider.value = currentTime;
    this.lanes.style.setProperty("--frames", duration * (this.#fps ?? 1));
    this.#play.firstChild.textContent = paused ? "Play" : "Pause";
    this.#time.textContent = `${clock(currentTime)} / ${clock(duration)}`;
    if (!seeking) this.onFrame();
  }
}
