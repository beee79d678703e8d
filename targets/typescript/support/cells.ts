/**
 * Port and action values, in memory that the runtime shares, so that a reaction reads and writes
 * them without a call. A cell is a kind and a number. Any other value stays here, in `objects`,
 * and the number is its index. A negated kind tells the runtime that the cell has been written.
 */

import { addon } from "./addon.ts";
import { NO_SPAN, type Span } from "./spans.ts";

const ABSENT = 0;
const OBJECT = 1;
const NUMBER = 2;
const BOOLEAN = 3;
const NULL = 4;

/** Holds the value that is being scheduled, encoded or decoded. */
export const SCRATCH = 0;

let cells = new Float64Array(0);
/** How many cells the running reaction has written, and then which. */
let written = new Uint32Array(1);
const objects: unknown[] = [];
/** Whether each has spans in it. */
const withSpans: boolean[] = [];
const vacant: number[] = [];

export function allocate(count: number): void {
  cells = new Float64Array(2 * count);
  written = new Uint32Array(count + 1);
  addon.shareCells(cells, written);
}

export function read(cell: number): unknown {
  const payload = cells[2 * cell + 1];
  switch (Math.abs(cells[2 * cell])) {
    case ABSENT:
      return undefined;
    case NUMBER:
      return payload;
    case OBJECT:
      return objects[payload];
    case BOOLEAN:
      return payload === 1;
    default:
      return null;
  }
}

export function hasSpans(cell: number): boolean {
  return Math.abs(cells[2 * cell]) === OBJECT && withSpans[cells[2 * cell + 1]];
}

/** `spans` are those in the value. */
export function write(cell: number, value: unknown, spans?: Span[]): void {
  if (cell !== SCRATCH) {
    if (cells[2 * cell] >= 0) written[++written[0]] = cell;
    // The runtime has not seen this object, so it will not release it.
    else if (cells[2 * cell] === -OBJECT) discard(cells[2 * cell + 1]);
  }
  let kind = NULL;
  let payload = 0;
  if (typeof value === "number") {
    kind = NUMBER;
    payload = value;
  } else if (typeof value === "boolean") {
    kind = BOOLEAN;
    payload = Number(value);
  } else if (value !== null && value !== undefined) {
    kind = OBJECT;
    payload = vacant.pop() ?? objects.length;
    objects[payload] = value;
    withSpans[payload] = spans !== undefined;
    if (spans !== undefined) hold(payload, spans);
  }
  cells[2 * cell] = -kind;
  cells[2 * cell + 1] = payload;
}

/** Lets go of the objects that no port or event refers to any more. */
export function sweep(): void {
  if (vacant.length === objects.length) return;
  addon.takeReleased().forEach(release);
}

function hold(index: number, spans: Span[]): void {
  for (const span of spans) if (span !== NO_SPAN) addon.holdSpan(index, span);
}

function discard(index: number): void {
  if (withSpans[index]) addon.dropSpans(index);
  release(index);
}

function release(index: number): void {
  objects[index] = undefined;
  vacant.push(index);
}
