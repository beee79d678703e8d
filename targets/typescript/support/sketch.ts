/**
 * Shows a viewer a value that has no portable type, as JSON. It calls no getter or `toJSON`, which
 * might change the value, and leaves out what is beyond a limit, to take little time.
 */

import { types } from "node:util";
import { Held } from "./items.ts";
import type { Codec } from "./portable.ts";
import { TimeValue } from "./time.ts";

const MOST_PARTS = 1000;
const MOST_DEPTH = 16;
const MOST_CHARACTERS = 1000;
const CUT = '"..."';

function quoted(text: string): string {
  const start = text.length > MOST_CHARACTERS ? `${text.slice(0, MOST_CHARACTERS)}...` : text;
  // UTF-8 has no half of a surrogate pair.
  return JSON.stringify(Buffer.from(start).toString());
}

function* storedFields(value: object): Iterable<[string, unknown]> {
  for (const key of Object.keys(value)) {
    const field = Object.getOwnPropertyDescriptor(value, key);
    if (field && "value" in field) yield [key, field.value];
  }
}

class Sketcher {
  #left = MOST_PARTS;

  sketch(value: unknown, depth: number): string {
    this.#left -= 1;
    if (value === null || value === undefined) return "null";
    if (typeof value === "string") return quoted(value);
    if (typeof value === "number" && !Number.isFinite(value)) return `"${value}"`;
    if (["number", "bigint", "boolean"].includes(typeof value)) return String(value);
    if (typeof value !== "object" || types.isProxy(value)) return `"<${typeof value}>"`;
    if (depth > MOST_DEPTH) return CUT;
    if (value instanceof Held) return `"<${value.Items.name}[${value.shape.join(", ")}]>"`;
    if (value instanceof TimeValue) return quoted(value.toString());
    if (types.isDate(value)) return JSON.stringify(new Date(value));
    const part = (item: unknown): string => this.sketch(item, depth + 1);
    const items = itemsOf(value);
    if (items) return `[${this.#join(items, part, CUT)}]`;
    const field = ([key, item]: [unknown, unknown]): string =>
      `${quoted(typeof key === "string" ? key : part(key))}: ${part(item)}`;
    const fields = types.isMap(value) ? Map.prototype.entries.call(value) : storedFields(value);
    return `{${this.#join(fields, field, `${CUT}: ${CUT}`)}}`;
  }

  #join<T>(parts: Iterable<T>, show: (part: T) => string, cut: string): string {
    const shown = [];
    for (const part of parts) {
      if (this.#left <= 0) return [...shown, cut].join(", ");
      shown.push(show(part));
    }
    return shown.join(", ");
  }
}

function itemsOf(value: object): Iterable<unknown> | undefined {
  if (Array.isArray(value) || types.isTypedArray(value)) return Array.prototype.values.call(value);
  return types.isSet(value) ? Set.prototype.values.call(value) : undefined;
}

/** A port that is only present has no bytes. */
export const sketch: Pick<Codec, "write"> = {
  write(writer, value) {
    if (value !== undefined) writer.block(Buffer.from(new Sketcher().sketch(value, 0)));
  },
};
