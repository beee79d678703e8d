import { deepStrictEqual, match, ok, throws } from "node:assert";
import { test } from "node:test";
import * as types from "../support/portable.ts";
import { TimeValue } from "../support/time.ts";
import { Reader, Writer } from "../support/wire.ts";

function encode(codec, value) {
  const pieces = [];
  const writer = new Writer((source, size) => pieces.push(Buffer.from(source.subarray(0, size))));
  codec.write(writer, value);
  writer.flush();
  return Buffer.concat(pieces);
}

function decode(codec, message) {
  const reader = new Reader((target, from, size) => message.copy(target, 0, from, from + size));
  reader.begin(message.length);
  const value = codec.read(reader);
  reader.finish();
  return value;
}

function seeded(state) {
  return (limit) => (state = (state * 48271) % 2147483647) % limit;
}

const record = types.struct("Record", {
  id: types.i64,
  name: types.string,
  samples: types.typed(Float32Array),
});

test("the bytes are those of the documented format", () => {
  const message = encode(record, { id: -2n, name: "é", samples: Float32Array.of(-0) });
  const fields = ["feffffffffffffff", "0200000000000000", "c3a9", "0100000000000000", "00000080"];
  deepStrictEqual(message.toString("hex"), fields.join(""));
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
  throws(() => decode(types.typed(Float64Array), Buffer.alloc(8, 0xff)), /ends within/);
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
      points: types.array(types.typed(Float32Array, 3)),
      rows: types.array(types.typed(Uint8Array)),
    }),
  );
  const scan = () => ({
    ok: below(2) === 1,
    age: TimeValue.fromNanoseconds(BigInt(below(3))),
    level: below(2 ** 16) - 2 ** 15,
    id: BigInt(below(2 ** 30)) << 34n,
    names: [text(), text()],
    points: some(() => Float32Array.of(below(9), -0, NaN)),
    rows: some(() => Buffer.alloc(below(5), below(256))),
  });
  const damage = (message) => {
    // Counts and other fields are at the ends of a message, around its long strings.
    const distance = below(Math.min(message.length, 100) + 1);
    const at = below(2) ? distance : message.length - distance;
    const patch = Buffer.alloc(below(9), [0, 1, 0x7f, 0x80, 0xff, below(256)][below(6)]);
    const removed = below(4) ? patch.length : below(9);
    return Buffer.concat([message.subarray(0, at), patch, message.subarray(at + removed)]);
  };

  const rounds = 5000;
  let accepted = 0;
  for (let round = 0; round < rounds; round++) {
    const message = damage(encode(codec, some(scan)));
    let value;
    try {
      value = decode(codec, message);
    } catch (error) {
      match(error.message, /ends within|longer than|not valid UTF-8|type `bool`|is negative/);
      continue;
    }
    ok(encode(codec, value).equals(message), `round ${round}`);
    accepted++;
  }
  ok(accepted > rounds / 20 && accepted < rounds - rounds / 20, `${accepted} are accepted`);
});
