// Draws series of numbers on a canvas, with axes and a legend.

import { make, style, write } from "./elements.js";
import { rounded } from "./wording.js";

/** @import { Row, Table } from "./server.js" */
/** @typedef {{ range: [number, number], unit: number, suffix: string, cursor?: number }} Axis */

const MARGIN = { right: 8, top: 8, bottom: 18 };
/** With no more rows than this, each gets a dot. */
const MOST_DOTS = 40;

export class Chart {
  /** @type {Set<string>} */
  #hidden = new Set();
  /** @type {HTMLElement[]} */
  #entries = [];
  /** @type {Table} */
  #table = { names: [], rows: [] };
  /** @type {Axis} */
  #axis = { range: [0, 1], unit: 1, suffix: "" };
  #left = 0;
  #canvas;

  /** @param {HTMLCanvasElement} canvas Its legend is the element after it. */
  constructor(canvas) {
    this.#canvas = canvas;
    new ResizeObserver(() => this.#draw()).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#draw());
  }

  /**
   * @param {Table} table
   * @param {Axis} axis
   * @param {Map<string, number | null>} [current] For the legend.
   */
  show(table, axis, current) {
    if (
      String(table.names) !== String(this.#table.names) ||
      table.names.length !== this.#entries.length
    ) {
      this.#entries = table.names.map((name) => this.#entry(name));
      this.#canvas.nextElementSibling?.replaceChildren(...this.#entries);
    }
    table.names.forEach((name, index) => {
      const value = current?.get(name);
      // The padding keeps the entries from jumping about.
      const number = current && (typeof value === "number" ? rounded(value, 4) : "–").padEnd(9);
      write(this.#entries[index], [name || "value", number].filter(Boolean).join(" "));
    });
    [this.#table, this.#axis] = [table, axis];
    this.#canvas.hidden = table.names.length === 0;
    this.#draw();
  }

  /** @param {MouseEvent} event */
  placeOf({ offsetX }) {
    const [from, to] = this.#axis.range;
    const width = this.#canvas.clientWidth - this.#left - MARGIN.right;
    return from + ((offsetX - this.#left) / width) * (to - from);
  }

  /** @param {string} name */
  #entry(name) {
    const button = make("button");
    button.ariaPressed = String(!this.#hidden.has(name));
    button.addEventListener("click", () => {
      if (!this.#hidden.delete(name)) this.#hidden.add(name);
      button.ariaPressed = String(!this.#hidden.has(name));
      this.#draw();
    });
    return button;
  }

  #draw() {
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    const pen = this.#canvas.getContext("2d");
    if (!pen || width === 0) return;
    this.#canvas.width = width * devicePixelRatio;
    this.#canvas.height = height * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";

    const {
      range: [from, to],
      unit,
      suffix,
      cursor,
    } = this.#axis;
    const rows = within(this.#table.rows, from, to);
    const columns = this.#table.names.flatMap((name, at) => (this.#hidden.has(name) ? [] : at + 1));
    const [low, high] = extent(rows, columns);
    const levels = ticks(low, high, 4);
    const left = 10 + Math.max(24, ...levels.map((it) => pen.measureText(rounded(it, 12)).width));
    const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
    this.#left = left;
    /** @type {(place: number) => number} */
    const x = (place) => left + ((place - from) / (to - from)) * (right - left);
    /** @type {(value: number) => number} */
    const y = (value) => bottom - ((value - low) / (high - low)) * (bottom - MARGIN.top);

    pen.fillStyle = style("--rule");
    for (const level of levels) pen.fillRect(left, Math.round(y(level)), right - left, 1);
    pen.fillStyle = style("--grey");
    pen.textAlign = "right";
    for (const level of levels) pen.fillText(rounded(level, 12), left - 6, y(level) + 4);
    pen.textAlign = "center";
    for (const place of ticks(from / unit, to / unit, (right - left) / 70)) {
      const label = rounded(place, 12) + suffix;
      const room = width - pen.measureText(label).width / 2;
      pen.fillText(label, Math.min(x(place * unit), room), height - 3);
    }

    pen.rect(left - 3, 0, right - left + 6, bottom + 3);
    pen.clip();
    const colours = style("--series").split(/\s+/);
    this.#entries.forEach((entry, at) => (entry.style.color = colours[at % colours.length]));
    for (const column of columns) {
      pen.strokeStyle = pen.fillStyle = colours[(column - 1) % colours.length];
      trace(pen, rows, column, x, y);
    }
    pen.fillStyle = style("--ink");
    if (cursor !== undefined) pen.fillRect(x(cursor) - 0.5, 0, 1, bottom);
  }
}

/**
 * The rows in a range, and one more on each side, so that lines reach its edges.
 * @type {(rows: Row[], from: number, to: number) => Row[]}
 */
function within(rows, from, to) {
  const before = rows.findLastIndex((row) => Number(row[0]) < from);
  const last = rows.findLastIndex((row) => Number(row[0]) <= to);
  return rows.slice(Math.max(before, 0), last + 2);
}

/** @type {(rows: Row[], columns: number[]) => [number, number]} */
function extent(rows, columns) {
  let [low, high] = [Infinity, -Infinity];
  for (const row of rows) {
    for (const column of columns) {
      low = Math.min(low, row[column] ?? low);
      high = Math.max(high, row[column] ?? high);
    }
  }
  if (low > high) return [0, 1];
  const isFlat = high - low <= Math.abs(high) * 1e-9;
  const room = isFlat ? Math.abs(high) / 10 || 1 : high / 20 - low / 20;
  return [low - room, high + room];
}

/** @type {(low: number, high: number, count: number) => number[]} Round ones, about so many. */
function ticks(low, high, count) {
  const rough = (high - low) / Math.max(count, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((it) => it * power * 1.3 >= rough) ?? 10);
  const first = Math.ceil(low / step);
  const length = Math.min(Math.floor(high / step) - first + 1, 50) || 0;
  return Array.from({ length }, (_, index) => (first + index) * step);
}

/**
 * All the rows in one column of pixels become an upright stroke, which keeps their peaks.
 * @param {CanvasRenderingContext2D} pen
 * @param {Row[]} rows
 * @param {number} column
 * @param {(place: number) => number} x
 * @param {(value: number) => number} y
 */
function trace(pen, rows, column, x, y) {
  pen.beginPath();
  pen.lineWidth = 1.5;
  pen.lineJoin = "round";
  let [pixel, least, most, last, isJoined] = [NaN, 0, 0, 0, false];
  const finishPixel = () => {
    if (isJoined && least < most) for (const level of [least, most, last]) pen.lineTo(pixel, level);
  };
  for (const [index, row] of rows.entries()) {
    const value = row[column];
    if (typeof value !== "number") {
      finishPixel();
      isJoined = false;
      continue;
    }
    const [across, down] = [x(Number(row[0])), y(value)];
    if (!isJoined || across - pixel >= 1) {
      finishPixel();
      if (isJoined) pen.lineTo(across, down);
      else pen.moveTo(across, down);
      [pixel, least, most] = [across, down, down];
    }
    const isAlone = !isJoined && typeof rows[index + 1]?.[column] !== "number";
    if (isAlone || rows.length <= MOST_DOTS) pen.fillRect(across - 2, down - 2, 4, 4);
    [least, most, last, isJoined] = [Math.min(least, down), Math.max(most, down), down, true];
  }
  finishPixel();
  pen.stroke();
}
