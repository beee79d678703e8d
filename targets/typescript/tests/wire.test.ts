import { deepStrictEqual, match, ok, throws } from "node:assert";
import { test } from "node:test";
import { tensor, typed } from "../support/items.ts";
import * as types from "../support/portable.ts";
import { Tensor } from "../support/tensor.ts";
import { TimeValue } from "../support/time.ts";
import { decode, encode, encodeInParts, seeded } from "./messages.ts";

const record = types.struct("Record", {
  id: types.i64,
  name: types.string,
  samples: typed(Float32Array),
});

test("the bytes are those of the documented format", () => {
  const message = encode(record, { id: -2n, name: "é", samples: Float32Array.of(-0) });
  const fields = ["feffffffffffffff", "0200000000000000", "c3a9", "0100000000000000", "00000080"];
  deepStrictEqual(message.toString("hex"), fields.join(""));
});

const phase = types.enumeration("Phase", ["Idle", "Seeking", "Holding"]);
const sight = types.struct("Sight", {
  phase,
  range: types.optional(types.f16),
  patch: tensor(Uint16Array, "f16", [null, 2]),
});

test("so are those of enums, optionals, halves and tensors", () => {
  const patch = new Tensor(Uint16Array.of(0x7d01, 2), [1, 2]);
  const message = encode(sight, { phase: "Holding", range: -2, patch });
  const fields = ["02000000", "01", "00c0", "0100000000000000", "0200000000000000", "017d0200"];
  deepStrictEqual(message.toString("hex"), fields.join(""));
});

test("a message is read in parts, and no field may lie across two", () => {
  const below = seeded(3);
  const codec = types.array(sight);
  for (let round = 0; round < 100; round++) {
    const value = Array.from({ length: below(5) }, () => {
      const rows = below([2, 9000][below(2)]);
      const data = Uint16Array.from({ length: 2 * rows }, () => below(65536));
      return { phase: "Idle", range: [null, 1.5][below(2)], patch: new Tensor(data, [rows, 2]) };
    });
    deepStrictEqual(decode(codec, ...encodeInParts(codec, value)), value);
  }
  throws(() => decode(phase, Buffer.alloc(2), Buffer.alloc(2)), /ends within/);
});

test("a shape that is wrong or huge is refused before anything is allocated", () => {
  const cube = tensor(Float64Array, "f64", [null, null, 2]);
  const shape = (...sizes) => Buffer.from(BigUint64Array.from(sizes, BigInt).buffer);
  throws(() => decode(cube, shape(0, 0, 3)), /shape \[0, 0, 3\] is not .* `f64\[_, _, 2\]`/);
  throws(() => decode(cube, shape(0, 2 ** 32, 2)), /shape/);
  throws(() => decode(cube, shape(2 ** 31, 2 ** 31, 2)), /ends within/);
  deepStrictEqual(decode(cube, shape(2 ** 32 - 1, 0, 2)).shape, [2 ** 32 - 1, 0, 2]);
});

test("fields survive on either side of the window's edge, and a cut message is refused", () => {
  const below = seeded(1);
  const size = () => below([4, 3000, 20000][below(3)]);
  const codec = types.array(record);
  for (let round = 0; round < 200; round++) {
    const value = Array.from({ length: below(8) }, () => ({
      id: BigInt(below(2 ** 30)) << 32n,
      name: "a🦀".repeat(size()),
      samples: Float32Array.from({ length: size() }, () => below(1000) / 7),
    }));
    const message = encode(codec, value);
    deepStrictEqual(decode(codec, message), value);
    throws(() => decode(codec, message.subarray(0, below(message.length))), /ends within/);
    throws(() => decode(codec, Buffer.concat([message, Buffer.of(0)])), /longer than/);
  }
});

test("a huge count is refused before anything is allocated", () => {
  throws(() => decode(typed(Float64Array), Buffer.alloc(8, 0xff)), /ends within/);
});

test("a damaged message is refused with a reason, or else encodes back to itself", () => {
  const below = seeded(2);
  const some = (make) => Array.from({ length: below(4) }, make);
  const text = () => ["", "a", "é🦀", "\ufeff\0", "x".repeat(17000)][below(5)];
  const codec = types.array(
    types.struct("Scan", {
      ok: types.bool,
      age: types.time,
      level: types.i16,
      id: types.u64,
      names: types.array(types.string, 2),
      points: types.array(typed(Float32Array, 3)),
      rows: types.array(typed(Uint8Array)),
      phases: types.array(types.optional(phase)),
      image: types.optional(tensor(Int16Array, "i16", [null, 2])),
    }),
  );
  const image = (rows) => new Tensor(new Int16Array(2 * rows).fill(below(999)), [rows, 2]);
  const scan = () => ({
    ok: below(2) === 1,
    age: TimeValue.fromNanoseconds(BigInt(below(3))),
    level: below(2 ** 16) - 2 ** 15,
    id: BigInt(below(2 ** 30)) << 34n,
    names: [text(), text()],
    points: some(() => Float32Array.of(below(9), -0, NaN)),
    rows: some(() => Buffer.alloc(below(5), below(256))),
    phases: some(() => [null, "Idle", "Holding"][below(3)]),
    image: below(3) ? image(below(3)) : null,
  });
  const damage = (message) => {
    // Counts and other fields are at the ends of a message, around its long strings.
    const distance = below(Math.min(message.length, 100) + 1);
    const at = below(2) ? distance : message.length - distance;
    const patch = Buffer.alloc(below(9), [0, 1, 0x7f, 0x80, 0xff, below(256)][below(6)]);
    const removed = below(4) ? patch.length : below(9);
    return Buffer.concat([message.subarray(0, at), patch, message.subarray(at + removed)]);
  };

  const reasons = /ends within|longer than|UTF-8|`bool`|is negative|`Phase`|an optional|of shape/;
  const rounds = 5000;
  let accepted = 0;
  for (let round = 0; round < rounds; round++) {
    const message = damage(encode(codec, some(scan)));
    let value;
    try {
      value = decode(codec, message);
    } catch (error) {
      match(error.message, reasons);
      continue;
    }
    ok(encode(codec, value).equals(message), `round ${round}`);
    accepted++;
  }
  ok(accepted > rounds / 20 && accepted < rounds - rounds / 20, `${accepted} are accepted`);
});
