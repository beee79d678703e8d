// Which time the page shows: the slider of a recording, and how much a plot holds.

import { find, write } from "./elements.js";
import { instant } from "./wording.js";

/** @type {[string, number][]} */
const LIVE_WINDOWS = [
  ["1 s", 1e9],
  ["10 s", 10e9],
  ["1 min", 60e9],
  ["5 min", 300e9],
];
/** @type {[string, number][]} */
const RECORDED_WINDOWS = [
  ["all", Infinity],
  ["10 min", 600e9],
  ["1 min", 60e9],
  ["10 s", 10e9],
  ["1 s", 1e9],
  ["100 ms", 1e8],
];

export class Timeline {
  /** In a recording, the slider's time. */
  now = 0;
  #window = find("#window", HTMLSelectElement);
  #slider = find("#slider", HTMLInputElement);
  #play = find("#play", HTMLElement);
  /** @type {number | undefined} While it plays, the request for the next frame. */
  #frame;

  /** @param {[number, number] | null} span That of a recording. */
  constructor(span) {
    this.span = span;
    const windows = span ? RECORDED_WINDOWS : LIVE_WINDOWS;
    this.#window.append(...windows.map(([name, nanos]) => new Option(name, String(nanos))));
    if (!span) {
      this.#window.selectedIndex = 1;
      return;
    }
    find("footer", HTMLElement).hidden = false;
    [this.#slider.min, this.#slider.max] = span.map((nanos) => String(nanos / 1e9));
    write(find("#end", HTMLElement), instant(span[1]));
    this.#slider.addEventListener("input", () => this.seek(this.#slider.valueAsNumber * 1e9));
    this.#play.addEventListener("click", () => (this.#frame ? this.#pause() : this.#start(span)));
    this.seek(span[0]);
  }

  /** @param {number} time */
  seek(time) {
    if (!this.span) return;
    this.now = Math.min(Math.max(Math.round(time), this.span[0]), this.span[1]);
    this.#slider.valueAsNumber = this.now / 1e9;
    write(find("#time", HTMLElement), instant(this.now));
  }

  /**
   * The times that a plot shows. In a recording it turns pages, so that it is seldom read again.
   * @param {number} latest The time of a live port's last value.
   * @returns {[number, number]}
   */
  range(latest) {
    const width = Number(this.#window.value);
    if (!this.span) return [Math.max(latest - width, 0), Math.max(latest, width)];
    const [start, end] = this.span;
    if (width >= end - start) return [start, Math.max(end, start + 1e6)];
    const from = Math.min(Math.floor(this.now / width) * width, end - width);
    return [from, from + width];
  }

  /** @param {[number, number]} span */
  #start([start, end]) {
    if (this.now >= end) this.seek(start);
    write(this.#play, "Pause");
    let last = performance.now();
    const advance = () => {
      const elapsed = performance.now() - last;
      last += elapsed;
      this.seek(this.now + elapsed * 1e6);
      if (this.now >= end) this.#pause();
      else this.#frame = requestAnimationFrame(advance);
    };
    this.#frame = requestAnimationFrame(advance);
  }

  #pause() {
    cancelAnimationFrame(this.#frame ?? 0);
    this.#frame = undefined;
    write(this.#play, "Play");
  }
}
