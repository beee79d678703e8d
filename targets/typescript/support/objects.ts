/** Copies and encodes TypeScript's own values. */

import * as v8 from "node:v8";
import { Held } from "./items.ts";
import { type Codec, plainTime, show } from "./portable.ts";
import { type Received, TensorObject } from "./tensor.ts";
import { Tag, TimeValue, UnitBasedTimeValue } from "./time.ts";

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
  if (value instanceof TensorObject) return known(value.clone()) as T;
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

/** All reactors of a federate share an LF file's constant, so none may change it. */
export function constant<T>(value: T): Received<T, true> {
  if (Array.isArray(value) || (isObject(value) && RECORDS.has(Object.getPrototypeOf(value)))) {
    Object.values(Object.freeze(value)).forEach(constant);
  }
  return value as Received<T, true>;
}

const prototypes = (...classes: { prototype: unknown }[]): Set<unknown> =>
  new Set(classes.map((it) => it.prototype));

const TypedArray = Object.getPrototypeOf(Uint8Array);
/** Those whose properties are all that they hold. */
const RECORDS = prototypes(Object, Tag, { prototype: null });
const TIMES = prototypes(TimeValue, UnitBasedTimeValue);
/** A structured clone of one of these is exact, unless it has been given properties. */
const BUILT_IN = prototypes(Date, RegExp, ArrayBuffer, DataView, Number, String, Boolean);
const ERRORS = prototypes(Error, RangeError, ReferenceError, SyntaxError, TypeError);

/** A copy of an object, but for the objects in it. `undefined` if a message would change it. */
function shallowCopy(value: object): object | undefined {
  const prototype = Object.getPrototypeOf(value);
  if (prototype === Array.prototype) {
    const items = value as unknown[];
    // Listing the keys of a long array is slow, and few have more than their items.
    const hasOnlyItems = Object.values(items).length === items.length;
    return hasOnlyItems ? items.slice() : Object.assign(items.slice(), items);
  }
  if (RECORDS.has(prototype)) {
    const hasHidden = Reflect.ownKeys(value).length > Object.keys(value).length;
    return hasHidden ? undefined : Object.setPrototypeOf({ ...value }, prototype);
  }
  // A port with no type may be connected to one that has a portable type.
  if (value instanceof Held) return value.open("reader");
  if (TIMES.has(prototype)) return plainTime(value as TimeValue);
  if (prototype === Buffer.prototype) return Buffer.from(value as Buffer);
  if (Object.getPrototypeOf(prototype) === TypedArray.prototype) {
    return (value as Uint8Array).slice();
  }
  if (Object.keys(value).length > 0) return undefined;
  if (prototype === Map.prototype) return new Map();
  if (prototype === Set.prototype) return new Set();
  return BUILT_IN.has(prototype) || ERRORS.has(prototype) ? structuredClone(value) : undefined;
}

/** Copies data, which is what arrives unchanged in another process. */
export class DataCopier {
  /** By their originals. */
  readonly copies = new Map<object, object>();
  /** A part that is not data. If there is one, the copy is not complete. */
  obstacle: unknown;

  copy(root: unknown): unknown {
    const result = this.twin(root);
    // A map's iterator also visits what is added meanwhile, so depth takes no stack.
    for (const [original, twin] of this.copies) {
      if (this.obstacle !== undefined) break;
      this.fill(original, twin);
    }
    return result;
  }

  protected twin(value: unknown): unknown {
    if (typeof value === "function" || typeof value === "symbol") return (this.obstacle = value);
    if (!isObject(value)) return value;
    const twin = this.copies.get(value) ?? shallowCopy(value);
    if (twin === undefined) return (this.obstacle = value);
    this.copies.set(value, twin);
    return twin;
  }

  private fill(original: object, twin: object): void {
    if (original instanceof Map && twin instanceof Map) {
      for (const [key, item] of original) twin.set(this.twin(key), this.twin(item));
    } else if (original instanceof Set && twin instanceof Set) {
      for (const item of original) twin.add(this.twin(item));
    } else if (
      !(original instanceof Held) &&
      isRecord(twin) &&
      !Object.values(twin).every(isScalar)
    ) {
      const properties = twin as Record<string, unknown>;
      for (const key of Object.keys(twin)) properties[key] = this.twin(properties[key]);
    }
  }
}

function isScalar(value: unknown): boolean {
  return !isObject(value) && typeof value !== "function" && typeof value !== "symbol";
}

/**
 * The structured clone format. It forgets prototypes, so the times, the tags and any objects with no
 * prototype are listed beside the value.
 */
export function serialize(value: unknown, write: (data: unknown) => Buffer = v8.serialize): Buffer {
  const copier = new DataCopier();
  const data = copier.copy(value);
  const objects = [...copier.copies.values()];
  const obstacle = copier.obstacle ?? objects.find((it) => it instanceof TensorObject);
  if (obstacle !== undefined) {
    throw new TypeError(`${show(obstacle)} is not plain data, so it would not arrive as it is`);
  }
  const [times, tags, bare] = [TimeValue.prototype, Tag.prototype, null].map((prototype) =>
    objects.filter((it) => Object.getPrototypeOf(it) === prototype),
  );
  return write([data, times, tags, ...bare]);
}

export function deserialize(bytes: Buffer): unknown {
  const [value, times, tags, ...bare] = v8.deserialize(bytes);
  for (const time of times) Object.setPrototypeOf(time, TimeValue.prototype);
  for (const tag of tags) Object.setPrototypeOf(tag, Tag.prototype);
  for (const object of bare) Object.setPrototypeOf(object, null);
  return value;
}

export const native: Required<Pick<Codec, "write" | "read" | "copy">> = {
  write: (writer, value) => writer.block(serialize(value)),
  read: (reader) => deserialize(reader.block(reader.remaining)),
  /** What cannot leave its process has only one placement, and is shared as it is. */
  copy(value) {
    const message = value as Partial<Message>;
    if (message.serializeBinary && message.cloneMessage) return message.cloneMessage();
    const copier = new DataCopier();
    const data = copier.copy(value);
    return copier.obstacle === undefined ? data : value;
  },
};

type Leaf = TimeValue | Tag | Date | RegExp | ArrayBuffer | ArrayBufferView;
type Callable =
  symbol | ((...parts: never) => unknown) | (abstract new (...parts: never) => unknown);

/** The names of the properties, at any depth up to a limit, that hold functions or symbols. */
export type NotData<T, Name = "the value itself", Depth extends 0[] = []> = 0 extends 1 & T
  ? never
  : Depth["length"] extends 8
    ? never
    : T extends Leaf
      ? never
      : T extends Callable
        ? Name
        : T extends ReadonlyMap<infer Key, infer Item>
          ? NotData<Key | Item, Name, [0, ...Depth]>
          : T extends ReadonlySet<infer Item> | readonly (infer Item)[]
            ? NotData<Item, Name, [0, ...Depth]>
            : T extends string | number | bigint | boolean | null | undefined
              ? never
              : { [Key in keyof T]-?: NotData<T[Key], Key, [0, ...Depth]> }[keyof T];

interface Message {
  serializeBinary(): Uint8Array;
  cloneMessage(): unknown;
}

/** For `serializer "proto"`. */
export function proto<T extends Pick<Message, "serializeBinary">>(type: {
  deserializeBinary(bytes: Uint8Array): T;
}): Codec<T> {
  return {
    write: (writer, value) => writer.block(value.serializeBinary()),
    read: (reader) => type.deserializeBinary(reader.block(reader.remaining)),
  };
}
