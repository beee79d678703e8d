import { deepStrictEqual, throws } from "node:assert";
import { test } from "node:test";
import * as types from "../support/portable.ts";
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
  let state = 1;
  const below = (limit) => (state = (state * 48271) % 2147483647) % limit;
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
