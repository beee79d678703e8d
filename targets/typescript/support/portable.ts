/** The wire format of each portable type. A value is checked as it is written. */

import { inspect } from "node:util";
import { f16 as half } from "./half.ts";
import { TimeValue } from "./time.ts";
import type { Reader, Writer } from "./wire.ts";

/** Whom a copy is for: the port or action that is set, a reaction, or one with a `mutable input`. */
export type Holder = "port" | "reader" | "writer";

export interface Codec<T = unknown> {
  write(writer: Writer, value: T): void;
  read(reader: Reader): T;
  /** Of a number: the value as any receiver would see it. Throws if the type cannot hold it. */
  fit?(value: T): T;
  /** Of an object or a part of one: the value as any receiver would see it, which no other changes. */
  copy?(value: T, holder: Holder): T;
  /** Whether every value must go through `copy`, even one that stays in its reactor. */
  readonly isStrict?: boolean;
}

export function show(value: unknown): string {
  return inspect(value, { depth: 0, maxArrayLength: 4, maxStringLength: 40 });
}

export function misfit(value: unknown, type: string): TypeError {
  return new TypeError(`${show(value)} is not a value of type \`${type}\``);
}

function scalar<T>(
  size: number,
  fit: (value: T) => T,
  put: (bytes: Buffer, value: T, offset: number) => void,
  get: (bytes: Buffer, offset: number) => T,
): Codec<T> {
  return {
    fit,
    write: (writer, value) => put(writer.bytes, fit(value), writer.reserve(size)),
    read: (reader) => get(reader.bytes, reader.take(size)),
  };
}

function integer(sign: "i" | "u", bits: number): Codec<number> {
  const size = bits / 8;
  const least = sign === "i" ? -(2 ** (bits - 1)) : 0;
  const limit = least + 2 ** bits;
  const fit = (value: number): number => {
    // The sum turns -0 into 0.
    if (Number.isInteger(value) && value >= least && value < limit) return value + 0;
    throw misfit(value, sign + bits);
  };
  return sign === "i"
    ? scalar(
        size,
        fit,
        (to, it, at) => to.writeIntLE(it, at, size),
        (from, at) => from.readIntLE(at, size),
      )
    : scalar(
        size,
        fit,
        (to, it, at) => to.writeUIntLE(it, at, size),
        (from, at) => from.readUIntLE(at, size),
      );
}

function fitBigint(type: string, wrap: (bits: number, value: bigint) => bigint) {
  return (value: bigint): bigint => {
    if (typeof value === "bigint" && wrap(64, value) === value) return value;
    throw misfit(value, type);
  };
}

function fitFloat(type: string, round: (value: number) => number) {
  return (value: number): number => {
    if (typeof value === "number" && Number.isFinite(round(value)) === Number.isFinite(value)) {
      return round(value);
    }
    throw misfit(value, type);
  };
}

export const i8 = integer("i", 8);
export const i16 = integer("i", 16);
export const i32 = integer("i", 32);
export const u8 = integer("u", 8);
export const u16 = integer("u", 16);
export const u32 = integer("u", 32);

export const i64 = scalar(
  8,
  fitBigint("i64", BigInt.asIntN),
  (bytes, value, offset) => bytes.writeBigInt64LE(value, offset),
  (bytes, offset) => bytes.readBigInt64LE(offset),
);

export const u64 = scalar(
  8,
  fitBigint("u64", BigInt.asUintN),
  (bytes, value, offset) => bytes.writeBigUInt64LE(value, offset),
  (bytes, offset) => bytes.readBigUInt64LE(offset),
);

export const f32 = scalar(
  4,
  fitFloat("f32", Math.fround),
  (bytes, value, offset) => bytes.writeFloatLE(value, offset),
  (bytes, offset) => bytes.readFloatLE(offset),
);

const fitHalf = fitFloat("f16", half.round);

export const f16: Codec<number> = {
  ...scalar(
    2,
    fitHalf,
    (bytes, value, offset) => bytes.writeUInt16LE(half.toBits(value), offset),
    (bytes, offset) => half.fromBits(bytes.readUInt16LE(offset)),
  ),
  copy: fitHalf,
  isStrict: true,
};

export const f64: Codec<number> = {
  write(writer, value) {
    if (typeof value !== "number") throw misfit(value, "f64");
    writer.view.setFloat64(writer.reserve(8), value, true);
  },
  read: (reader) => reader.view.getFloat64(reader.take(8), true),
};

export const bool: Codec<boolean> = {
  write(writer, value) {
    if (typeof value !== "boolean") throw misfit(value, "bool");
    u8.write(writer, Number(value));
  },
  read(reader) {
    const byte = u8.read(reader);
    if (byte > 1) throw misfit(byte, "bool");
    return byte === 1;
  },
};

/** A message does not keep the unit that a time was given in. */
export function plainTime(time: TimeValue): TimeValue {
  const isPlain = Object.getPrototypeOf(time) === TimeValue.prototype;
  return isPlain ? time : Object.setPrototypeOf({ ...time }, TimeValue.prototype);
}

export const time: Codec<TimeValue> = {
  copy: plainTime,
  write(writer, value) {
    if (!(value instanceof TimeValue)) throw misfit(value, "time");
    const nanoseconds = value.toNanoseconds();
    if (!TimeValue.fromNanoseconds(nanoseconds).isEqualTo(value)) {
      throw new RangeError(`${value} is more than the 292 years that a \`time\` can hold`);
    }
    i64.write(writer, nanoseconds);
  },
  read: (reader) => TimeValue.fromNanoseconds(i64.read(reader)),
};

export const string: Codec<string> = {
  write(writer, value) {
    if (typeof value !== "string") throw misfit(value, "string");
    // Node 18 has only the slower way.
    if (!(value.isWellFormed?.() ?? !/\p{Surrogate}/u.test(value))) {
      throw new TypeError("the string has half of a surrogate pair, which is not valid in UTF-8");
    }
    writer.text(value);
  },
  read: (reader) => reader.text(),
};

export interface EnumCodec<Variant extends string> extends Codec<Variant> {
  /** What the enum's name stands for in code. */
  readonly variants: { readonly [Name in Variant]: Name };
}

export function enumeration<const Variant extends string>(
  name: string,
  variants: Variant[],
): EnumCodec<Variant> {
  const positions = new Map(variants.map((variant, position) => [variant, position]));
  const fit = (value: Variant): Variant => {
    if (positions.has(value)) return value;
    throw misfit(value, name);
  };
  return {
    variants: Object.freeze(Object.fromEntries(variants.map((it) => [it, it]))) as never,
    isStrict: true,
    fit,
    copy: fit,
    write: (writer, value) => u32.write(writer, positions.get(fit(value))!),
    read(reader) {
      const position = u32.read(reader);
      if (position >= variants.length) throw misfit(position, name);
      return variants[position];
    },
  };
}

export function optional<T>(item: Codec<T>): Codec<T | null> {
  const { fit, copy } = item;
  return {
    isStrict: true,
    fit: fit && ((value) => (value === null ? null : fit(value))),
    copy(value, holder) {
      if (value === undefined) throw new TypeError("an optional with no value is `null`");
      return value === null || copy === undefined ? value : copy(value, holder);
    },
    write(writer, value) {
      bool.write(writer, value !== null);
      if (value !== null) item.write(writer, value);
    },
    read(reader) {
      const presence = u8.read(reader);
      if (presence > 1) throw new RangeError(`an optional starts with ${presence}, not 0 or 1`);
      return presence === 1 ? item.read(reader) : null;
    },
  };
}

export function writeLength(writer: Writer, length: number, fixed: number | undefined): void {
  if (fixed === undefined) writer.count(length);
  else if (length !== fixed) throw new RangeError(`the array has ${length} items, not ${fixed}`);
}

export function array<T>(item: Codec<T>, fixed?: number): Codec<T[]> {
  const { copy, isStrict } = item;
  return {
    isStrict,
    write(writer, value) {
      if (!Array.isArray(value)) throw misfit(value, "Array");
      writeLength(writer, value.length, fixed);
      for (const each of value) item.write(writer, each);
    },
    read(reader) {
      const items: T[] = [];
      for (let left = fixed ?? reader.count(1); left > 0; left--) items.push(item.read(reader));
      return items;
    },
    copy(value, holder) {
      if (!Array.isArray(value)) throw misfit(value, "Array");
      return copy === undefined ? [...value] : Array.from(value, (each) => copy(each, holder));
    },
  };
}

export function struct(
  name: string,
  codecs: Record<string, Codec>,
): Codec<Record<string, unknown>> {
  const fields = Object.entries(codecs);
  const within = (field: string, error: unknown): unknown => {
    if (error instanceof Error) error.message = `in \`${name}.${field}\`: ${error.message}`;
    return error;
  };
  return {
    isStrict: fields.some(([, codec]) => codec.isStrict),
    write(writer, value) {
      if (typeof value !== "object" || value === null) throw misfit(value, name);
      for (const [field, codec] of fields) {
        try {
          codec.write(writer, value[field]);
        } catch (error) {
          throw within(field, error);
        }
      }
    },
    read(reader) {
      const value: Record<string, unknown> = {};
      for (const [field, codec] of fields) value[field] = codec.read(reader);
      return value;
    },
    copy(value, holder) {
      if (typeof value !== "object" || value === null) throw misfit(value, name);
      const twin: Record<string, unknown> = {};
      for (const [field, { copy }] of fields) {
        try {
          twin[field] = copy ? copy(value[field], holder) : value[field];
        } catch (error) {
          throw within(field, error);
        }
      }
      return twin;
    },
  };
}
