/** Messages and spans in plain memory, where a program has the runtime's. */

import * as spans from "../support/spans.ts";
import { Reader, sourceOf, Writer } from "../support/wire.ts";

let all = [];
const copyOf = (span) => Uint8Array.from(all[span - 1]).buffer;

spans.provide({
  spanOf: (bytes) => all.push(Buffer.from(bytes)),
  useSpan() {},
  copySpan: (span, target) => target.set(all[span - 1]),
  openBuffer: copyOf,
  keepBuffer: copyOf,
  closeBuffers: () => (all = []),
});

/** A message is divided around each span. */
export function encodeInParts(codec, value) {
  const parts = [Buffer.alloc(0)];
  const writer = new Writer({
    writeMessage: (source, size) =>
      parts.push(Buffer.concat([parts.pop(), source.subarray(0, size)])),
    writeSpan: (span) => parts.push(all[span - 1], Buffer.alloc(0)),
  });
  codec.write(writer, value);
  writer.flush();
  return parts;
}

export function encode(codec, value) {
  return Buffer.concat(encodeInParts(codec, value));
}

/** The value as a reaction gets it. It lasts until the next call. */
export function decode(codec, ...parts) {
  spans.settle();
  const rest = (from) => {
    let index = 0;
    while (from >= parts[index].length) from -= parts[index++].length;
    return parts[index].subarray(from);
  };
  const reader = new Reader({
    readMessage: (target, from) => sourceOf(rest(from)).readMessage(target, 0),
    readSpan: (from, size) => sourceOf(rest(from)).readSpan(0, size),
  });
  reader.begin(parts.reduce((size, part) => size + part.length, 0));
  const value = codec.read(reader);
  reader.finish();
  return codec.copy ? codec.copy(value, "reader") : value;
}

export function seeded(state) {
  return (limit) => (state = (state * 48271) % 2147483647) % limit;
}
