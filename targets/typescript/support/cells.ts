/**
 * Port and action values, in memory that the runtime shares, so that a reaction reads and writes
 * them without a call. A cell is a kind and a number. Any other value stays here, in `objects`,
 * and the number is its index. A negated kind tells the runtime that the cell has been written.
 */

import { addon } from "./addon.ts";

const ABSENT = 0;
const OBJECT = 1;
const NUMBER = 2;
const BOOLEAN = 3;
const NULL = 4;

/** Holds the value that is being scheduled, encoded or decoded. */
export const SCRATCH = 0;

let cells = new Float64Array(0);
const objects: unknown[] = [];
const vacant: number[] = [];

export function allocate(count: number): void {
  cells = new Float64Array(2 * count);
  addon.shareCells(cells);
}

export function read(cell: number): unknown {
  const payload = cells[2 * cell + 1];
  switch (cells[2 * cell]) {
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

export function write(cell: number, value: unknown): void {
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
  }
  cells[2 * cell] = -kind;
  cells[2 * cell + 1] = payload;
}

/** Lets go of the objects that no port or event refers to any more. */
export function sweep(): void {
  if (vacant.length === objects.length) return;
  for (const index of addon.takeReleased()) {
    objects[index] = undefined;
    vacant.push(index);
  }
}
