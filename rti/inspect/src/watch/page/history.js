// The numbers of a port over time, as far as the page has them.

import { getPlot } from "./server.js";

/** @import { Table } from "./server.js" */

/** Five minutes at 1 kHz. */
const MOST_ROWS = 300_000;

/** Gathers the rows that the server has got since the page last asked. */
export class LiveHistory {
  /** @type {Table} */
  table = { names: [], rows: [] };
  /** Those that the server had dropped by the time that the page asked. */
  missed = 0;
  #tap = -1;
  #next = 0;

  /** @type {(port: number) => Promise<void>} */
  async update(port) {
    const { tap, first, names, rows } = await getPlot(port, { tap: this.#tap, next: this.#next });
    // A page that has been asleep gets a new tap, which counts from 0.
    if (tap !== this.#tap) [this.table.rows, this.missed] = [[], 0];
    else this.missed += first - this.#next;
    [this.#tap, this.#next] = [tap, first + rows.length];
    const kept = this.table.rows;
    for (const row of rows) kept.push(row);
    if (kept.length > MOST_ROWS * 1.1) kept.splice(0, kept.length - MOST_ROWS);
    this.table.names = names;
  }
}

/** A browser has few connections, and the slider needs some, so long reads take turns. */
let lastRead = Promise.resolve();

/** Has the outline of the range that is shown. */
export class RecordedHistory {
  /** @type {Table} */
  table = { names: [], rows: [] };
  missed = 0;
  isReading = false;
  #range = "";

  /** @type {(port: number, range: [number, number]) => Promise<void>} It does not wait. */
  async update(port, [from, to]) {
    const range = `${from} ${to}`;
    if (this.isReading || range === this.#range) return;
    this.isReading = true;
    lastRead = lastRead
      .then(async () => {
        this.table = await getPlot(port, { from, to });
      })
      // Whatever is wrong with the port or the server, the panel hears it when it asks for a value.
      .catch(() => {})
      .finally(() => ([this.isReading, this.#range] = [false, range]));
  }
}
