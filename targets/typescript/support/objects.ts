/** Copies and encodes TypeScript's own values. */

import * as v8 from "node:v8";
import type { Codec } from "./portable.ts";
import { Tag, TimeValue } from "./time.ts";

function isObject(value: unknown): value is object {
  return typeof value === "object" && value !== null;
}

/** Whether all that it holds is in its properties, unlike a `Map` or a `Date`. */
function isRecord(value: object): boolean {
  return Array.isArray(value) || Object.prototype.toString.call(value) === "[object Object]";
}

/** A deep copy for a `mutable` input, in which objects keep their classes. */
export function copy<T>(value: T, copies = new Map<unknown, unknown>()): T {
  if (!isObject(value) || value instanceof TimeValue) return value;
  if (copies.has(value)) return copies.get(value) as T;
  const known = <U>(twin: U): U => (copies.set(value, twin), twin);
  if (Buffer.isBuffer(value)) return known(Buffer.from(value)) as T;
  if (value instanceof Map) {
    const twin = known(new Map());
    for (const [key, item] of value) twin.set(copy(key, copies), copy(item, copies));
    return twin as T;
  }
  if (value instanceof Set) {
    const twin = known(new Set());
    for (const item of value) twin.add(copy(item, copies));
    return twin as T;
  }
  if (Array.isArray(value)) {
    const twin = known(value.slice());
    value.forEach((item, index) => (twin[index] = copy(item, copies)));
    return twin as T;
  }
  if (!isRecord(value)) return known(structuredClone(value));
  const twin = known(Object.setPrototypeOf({ ...value }, Object.getPrototypeOf(value)));
  for (const [key, item] of Object.entries(value)) twin[key] = copy(item, copies);
  return twin;
}

/** Every object that can be reached from `root`. */
function reachable(root: unknown): object[] {
  const found = new Set(isObject(root) ? [root] : []);
  // A set's iterator also visits what is added meanwhile.
  for (const value of found) {
    const isCollection = value instanceof Map || value instanceof Set || Array.isArray(value);
    const parts = isCollection ? value : isRecord(value) ? Object.values(value) : [];
    for (const part of parts) if (isObject(part)) found.add(part);
  }
  return [...found];
}

/** The structured clone format. It forgets classes, so times and tags are listed beside the value. */
export const native: Codec = {
  write(writer, value) {
    const objects = reachable(value);
    const times = objects.filter((it) => it instanceof TimeValue);
    const tags = objects.filter((it) => it instanceof Tag);
    writer.block(v8.serialize([value, times, tags]));
  },
  read(reader) {
    const [value, times, tags] = v8.deserialize(reader.block(reader.remaining));
    for (const time of times) Object.setPrototypeOf(time, TimeValue.prototype);
    for (const tag of tags) Object.setPrototypeOf(tag, Tag.prototype);
    return value;
  },
};

interface Message {
  serializeBinary(): Uint8Array;
}

/** For `serializer "proto"`. */
export function proto<T extends Message>(type: {
  deserializeBinary(bytes: Uint8Array): T;
}): Codec<T> {
  return {
    write: (writer, value) => writer.block(value.serializeBinary()),
    read: (reader) => type.deserializeBinary(reader.block(reader.remaining)),
  };
}
