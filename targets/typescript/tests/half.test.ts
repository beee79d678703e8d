import { ok, strictEqual } from "node:assert";
import { test } from "node:test";
import { f16 } from "../support/half.ts";

test("known values have their bits", () => {
  const known = [
    [1, 0x3c00],
    [-2, 0xc000],
    [65504, 0x7bff],
    [2 ** -14, 0x0400],
    [2 ** -24, 1],
    [-0, 0x8000],
    [Infinity, 0x7c00],
    [-Infinity, 0xfc00],
    [NaN, 0x7e00],
    [0.333251953125, 0x3555],
  ];
  for (const [value, bits] of known) {
    strictEqual(f16.toBits(value), bits);
    strictEqual(f16.fromBits(bits), value);
  }
});

test("every number is rounded to the nearest, and a tie to even", () => {
  for (let bits = 0; bits < 0x7c00; bits++) {
    const [low, high] = [f16.fromBits(bits), bits === 0x7bff ? 65536 : f16.fromBits(bits + 1)];
    const middle = (low + high) / 2;
    ok(low < high);
    strictEqual(f16.toBits(-low), bits | 0x8000);
    strictEqual(f16.toBits(middle), bits + (bits & 1));
    strictEqual(f16.toBits(middle * (1 - Number.EPSILON)), bits);
    strictEqual(f16.toBits(middle * (1 + Number.EPSILON)), bits + 1);
  }
});
