// Shows one port: its plot, its image or its value.

import { Chart } from "./chart.js";
import { find, write } from "./elements.js";
import { LiveHistory, RecordedHistory } from "./history.js";
import { paint } from "./image.js";
import { Refusal, getValue, repeat } from "./server.js";
import { counted, instant } from "./wording.js";

/** @import { Port, Reading, Shown } from "./server.js" */
/** @import { Timeline } from "./timeline.js" */

const PAUSE_MS = 70;

export class Panel {
  #element = find(
    "article",
    HTMLElement,
    document.importNode(find("#panel", HTMLTemplateElement).content, true),
  );
  #plot = new Chart(find(".plot", HTMLCanvasElement, this.#element));
  #curves = new Chart(find(".curves", HTMLCanvasElement, this.#element));
  /** @type {Reading | undefined} */
  #reading;
  /** @type {Shown | null} */
  #value = null;
  /** The slider's time when the value was asked for. */
  #readAt = NaN;
  /** Tells whether the plot has to be drawn again. */
  #drawn = "";
  #port;
  #timeline;
  #history;

  /**
   * @param {number} index
   * @param {Port} port
   * @param {Timeline} timeline
   * @param {() => void} onClose
   */
  constructor(index, { name, type }, timeline, onClose) {
    this.#port = index;
    this.#timeline = timeline;
    this.#history = timeline.span ? new RecordedHistory() : new LiveHistory();
    this.#element.ariaLabel = name;
    this.#write("h2", name);
    this.#write(".type", type ?? "");
    find(".close", HTMLElement, this.#element).addEventListener("click", onClose);
    find(".plot", HTMLElement, this.#element).addEventListener("click", (event) => {
      timeline.seek(this.#plot.placeOf(event));
    });
    find("#panels", HTMLElement).append(this.#element);
    void repeat(PAUSE_MS, async () => {
      await this.#update().catch((error) => this.#complain(error));
      return this.#element.isConnected;
    });
  }

  close() {
    this.#element.remove();
  }

  async #update() {
    const { now, span } = this.#timeline;
    const isFirst = !this.#value;
    if (!span || now !== this.#readAt) {
      const [reading, pixels] = await getValue(this.#port, now, this.#reading?.version ?? "");
      [this.#reading, this.#readAt] = [reading, now];
      if (reading.value || !reading.version) this.#showValue(reading.value, pixels);
      // Before the next wait, so that a value never stands beside another's time.
      this.#showFacts();
    }
    const range = this.#timeline.range(this.#value?.time ?? 0);
    await this.#history.update(this.#port, range);
    const state = String([range, now, this.#reading?.version, this.#isReading]);
    if (state !== this.#drawn) {
      const axis = { range, unit: 1e9, suffix: " s", cursor: span ? now : undefined };
      this.#plot.show({ ...this.#history.table }, axis, new Map(this.#value?.numbers));
      this.#drawn = state;
    }
    this.#showFacts();
    // Only now has it its height.
    if (isFirst && this.#value && !span) this.#element.scrollIntoView({ block: "nearest" });
  }

  /** @type {(value: Shown | null, pixels: ArrayBuffer) => void} */
  #showValue(value, pixels) {
    this.#value = value;
    const canvas = find(".image", HTMLCanvasElement, this.#element);
    canvas.hidden = !value?.image;
    if (value?.image) paint(canvas, value.image, pixels);
    const curves = value?.curves ?? { names: [], rows: [] };
    this.#curves.show(curves, { range: [0, curves.rows.at(-1)?.[0] || 1], unit: 1, suffix: "" });
    this.#write(".value", value?.text ?? "");
  }

  get #isReading() {
    return this.#history instanceof RecordedHistory && this.#history.isReading;
  }

  #showFacts() {
    if (!this.#reading) return;
    const { count, missed, note } = this.#reading;
    const [value, isLive] = [this.#value, !this.#timeline.span];
    const facts = [
      value
        ? `at ${instant(value.time)}`
        : isLive
          ? "no value since you opened it"
          : "no value yet",
      value?.microstep && `microstep ${value.microstep}`,
      value?.image && `${value.image.width} × ${value.image.height}`,
      counted(count, "value") + (isLive ? "" : " in all"),
      isLive && `${(missed + this.#history.missed).toLocaleString("en")} missed`,
      this.#isReading && "reading…",
    ];
    this.#write(".facts", facts.filter(Boolean).join(" · "));
    this.#write(".note", note ?? "");
  }

  /** @param {unknown} error The page's notice tells of a server that is gone. */
  #complain(error) {
    if (error instanceof Refusal) this.#write(".note", error.message);
    else if (!(error instanceof TypeError)) throw error;
  }

  /** @type {(selector: string, text: string) => void} */
  #write(selector, text) {
    write(find(selector, HTMLElement, this.#element), text);
  }
}
