/** What the programs of this folder check themselves with. */

import { deepStrictEqual } from "node:assert";

export function check(what: string, actual: unknown, expected: unknown): void {
  deepStrictEqual(actual, expected);
  console.log(`PASS ${what}`);
}

/** The elapsed milliseconds and the microstep, as `10/1`, before some values. */
export function stamp(...values: unknown[]): string {
  const tag = `${util.getElapsedLogicalTime().toMilliseconds()}/${util.getCurrentTag().microstep}`;
  return [tag, ...values.map(String)].join(" ");
}

export function block(milliseconds: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);
}
