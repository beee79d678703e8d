import { deepStrictEqual, strictEqual } from "node:assert";
import { test } from "node:test";
import { canonical } from "../support/canonical.ts";
import { native } from "../support/objects.ts";
import { Tag, TimeValue } from "../support/time.ts";
import { decode, encode } from "./messages.ts";

test("a receiver gets what it would from V8's own writer", () => {
  const [shared, items, holes] = [{ n: 1 }, Float32Array.of(1, 2), [1, 2, 3]];
  delete holes[1];
  const value = {
    scalars: [0, -0, 3, 2 ** 40, NaN, -Infinity, 5n ** 40n, true, null, undefined],
    texts: ["", "é", "a☃", "\ud800", "x".repeat(300)],
    leaves: [new Date(5), /a+/gi, new ArrayBuffer(3), Buffer.from("ab"), items, Object(4)],
    errors: [new RangeError("far")],
    arrays: [
      [],
      holes,
      Object.assign([1, 2], { extra: 3 }),
      Object.assign(holes.slice(), { a: 1 }),
    ],
    times: [TimeValue.secs(2), new Tag(TimeValue.zero(), 4)],
    bare: Object.assign(Object.create(null), { 7: "seven", key: shared }),
    collections: [new Map([[shared, items]]), new Set([shared, "one"])],
    itself: {},
  };
  value.itself = value;
  const got = decode(native, encode(canonical, value));
  deepStrictEqual(got, decode(native, encode(native, value)));
  strictEqual(got.itself, got);
  strictEqual(got.collections[0].get(got.bare.key), got.leaves[4]);
});

test("equal values have equal bytes, however V8 keeps them", () => {
  const [filled, fractions] = [Array(2).fill(1), [0.5, 1]];
  fractions[0] = 1;
  for (const [one, other] of [
    [[1, 1], filled],
    [[1, 1], fractions],
    ["plain text", "☃plain text".slice(1)],
  ]) {
    deepStrictEqual(encode(canonical, one), encode(canonical, other));
  }
});

test("an error keeps its cause", () => {
  const shared = { n: 1 };
  const value = [new Error("outer", { cause: { code: 5 } }), shared, shared];
  const got = decode(native, encode(canonical, value));
  deepStrictEqual([got[0].cause, got[2]], [{ code: 5 }, shared]);
  strictEqual(got[1], got[2]);
});
