/**
 * The structured clone format, with one spelling for each value. V8's own writer shows how a value
 * is kept, such as a 3 in a field that once held 0.5, and a recovery would take that for a change.
 */

import * as v8 from "node:v8";
import { native, serialize } from "./objects.ts";
import type { Codec } from "./portable.ts";

/** For a value that is left to V8's own writer. */
class Irregular extends Error {}

/** What `v8.deserialize` reads, which later versions of Node keep doing. */
class CanonicalWriter {
  private readonly out = new v8.DefaultSerializer();
  /** The reader numbers objects in the order in which they begin. */
  private readonly ids = new Map<object, number>();

  message(value: unknown): Buffer {
    this.out.writeHeader();
    try {
      this.value(value);
    } catch (error) {
      if (error instanceof Irregular) return v8.serialize(value);
      throw error;
    }
    return this.out.releaseBuffer();
  }

  /** The tags are ASCII, so each is the one byte of its varint. */
  private tag(letter: string, ...counts: number[]): void {
    for (const count of [letter.charCodeAt(0), ...counts]) this.out.writeUint32(count);
  }

  private value(value: unknown): void {
    if (typeof value === "number") {
      this.tag("N");
      this.out.writeDouble(Number.isNaN(value) ? NaN : value);
    } else if (typeof value === "string") {
      const isLatin1 = !/[\u0100-\uffff]/.test(value);
      const bytes = Buffer.from(value, isLatin1 ? "latin1" : "utf16le");
      this.tag(isLatin1 ? '"' : "c", bytes.length);
      this.out.writeRawBytes(bytes);
    } else if (typeof value !== "object" || value === null) {
      this.out.writeValue(value);
    } else if (this.ids.has(value)) {
      this.tag("^", this.ids.get(value)!);
    } else {
      this.ids.set(value, this.ids.size);
      this.object(value);
    }
  }

  private object(value: object): void {
    if (value instanceof Map) {
      this.tag(";");
      this.tag(":", 2 * this.pairs([...value]));
    } else if (value instanceof Set) {
      this.tag("'");
      for (const item of value) this.value(item);
      this.tag(",", value.size);
    } else if (Array.isArray(value)) {
      this.array(value);
    } else if (Object.prototype.toString.call(value) === "[object Object]") {
      this.tag("o");
      this.tag("{", this.pairs(Object.entries(value)));
    } else {
      // Its cause would take numbers that `ids` lacks.
      if (value instanceof Error && value.cause instanceof Object) throw new Irregular();
      this.out.writeValue(value);
    }
  }

  private array(items: unknown[]): void {
    // Keys start with the positions, in order.
    const keys = Object.keys(items);
    if (keys.length === items.length && (keys.at(-1) ?? "-1") === `${items.length - 1}`) {
      this.tag("A", items.length);
      for (const item of items) this.value(item);
      this.tag("$", 0, items.length);
    } else {
      this.tag("a", items.length);
      this.tag("@", this.pairs(Object.entries(items)), items.length);
    }
  }

  /** Returns their count. */
  private pairs(pairs: [unknown, unknown][]): number {
    for (const [key, item] of pairs) {
      this.value(key);
      this.value(item);
    }
    return pairs.length;
  }
}

export const canonical: Codec = {
  write: (writer, value) =>
    writer.block(serialize(value, (it) => new CanonicalWriter().message(it))),
  read: (reader) => native.read(reader),
};
