import { equal, throws } from "node:assert/strict";
import { test } from "node:test";
import { TimeValue } from "../support/time.ts";

test("arithmetic agrees with that of whole nanoseconds", () => {
  let state = 1n;
  const random = () => (state = BigInt.asUintN(64, state * 6364136223846793005n + 1n)) >> 32n;
  const nanoseconds = () => (random() * random()) >> (5n + (random() % 59n));
  for (let round = 0; round < 2000; round++) {
    const [a, b] = [nanoseconds(), nanoseconds()];
    const [one, other] = [a, b].map(TimeValue.fromNanoseconds);
    equal(one.add(other).toNanoseconds(), a + b);
    equal(one.difference(other).toNanoseconds(), a < b ? b - a : a - b);
    equal(one.multiply(7).toNanoseconds(), 7n * a);
    equal(one.isEarlierThan(other), a < b);
  }
});

test("a time is never negative, and stops at forever", () => {
  throws(() => TimeValue.msec(1).subtract(TimeValue.msec(2)), /negative/);
  throws(() => TimeValue.fromNanoseconds(-1n), /negative/);
  equal(TimeValue.forever().add(TimeValue.sec(1)).toNanoseconds(), 2n ** 63n - 1n);
});
