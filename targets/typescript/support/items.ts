/** The wire format of tensors and of arrays of numbers, and the form in which ports hold them. */

import { type Codec, type Holder, misfit, writeLength } from "./portable.ts";
import * as spans from "./spans.ts";
import { NO_SPAN, type Span } from "./spans.ts";
import {
  bytesOf,
  checkCount,
  countOf,
  type Items,
  type ItemsClass,
  MOST_PER_DIMENSION,
  showShape,
  TensorObject,
  tooLarge,
} from "./tensor.ts";

/** Items that a port or an action holds in a span. No reaction sees this form. */
export abstract class Held<Data extends Items = Items> {
  readonly Items: ItemsClass<Data>;
  readonly span: Span;
  readonly shape: readonly number[];

  constructor(Items: ItemsClass<Data>, span: Span, shape: readonly number[]) {
    this.Items = Items;
    this.span = span;
    this.shape = shape;
    spans.gather(span);
  }

  /** What a reaction gets. */
  abstract open(holder: Holder): object;
}

/** Set while `copyOnce` makes a copy. */
let copying: { known: WeakMap<object, unknown>; hasTensor: boolean } | undefined;

/**
 * For a reader that asks for one value in many reactions, and has its earlier copies in `known`. A
 * tensor lasts for one reaction, so of a value with one in it only the large lists are used again.
 */
export function copyOnce(
  value: object,
  known: WeakMap<object, unknown>,
  copy: () => unknown,
): unknown {
  if (known.has(value)) return known.get(value);
  const state = (copying = { known, hasTensor: false });
  try {
    const twin = copy();
    if (!state.hasTensor) known.set(value, twin);
    return twin;
  } finally {
    copying = undefined;
  }
}

class HeldList<Data extends Items> extends Held<Data> {
  open(): Data {
    if (copying?.known.has(this)) return copying.known.get(this) as Data;
    const bytes = Buffer.allocUnsafeSlow(this.shape[0] * this.Items.BYTES_PER_ELEMENT);
    spans.use().copySpan(this.span, bytes);
    const items = over(this.Items, bytes);
    copying?.known.set(this, items);
    return items;
  }
}

class HeldTensor<Data extends Items> extends Held<Data> {
  open(holder: Holder): object {
    if (copying) copying.hasTensor = true;
    if (holder !== "writer") return TensorObject.received(this.Items, this.span, this.shape);
    const copy = TensorObject.lend(this.Items, this.shape);
    if (this.span !== NO_SPAN) spans.use().copySpan(this.span, bytesOf(copy.data));
    return copy;
  }
}

/** Bytes arrive as a `Buffer`, which is also a `Uint8Array`. */
function over<Data>(Items: ItemsClass<Data>, bytes: Buffer<ArrayBuffer>): Data {
  return bytes instanceof Items ? bytes : new Items(bytes.buffer);
}

/** An array of numbers. Each reaction that reads it gets a copy. */
export function typed<Data extends Items>(Items: ItemsClass<Data>, fixed?: number): Codec<object> {
  const itemSize = Items.BYTES_PER_ELEMENT;
  const checked = (value: object): Uint8Array => {
    if (!(value instanceof Items)) throw misfit(value, Items.name);
    return bytesOf(value);
  };
  return {
    write(writer, value) {
      if (value instanceof HeldList) {
        writeLength(writer, value.shape[0], fixed);
        return writer.span(value.span);
      }
      const bytes = checked(value);
      writeLength(writer, bytes.length / itemSize, fixed);
      writer.block(bytes);
    },
    read(reader) {
      const count = fixed ?? reader.count(itemSize);
      const size = count * itemSize;
      const span = size < spans.LEAST_SHARED ? NO_SPAN : reader.span(size, itemSize);
      return span === NO_SPAN
        ? over(Items, reader.block(size))
        : new HeldList(Items, span, [count]);
    },
    copy(value, holder) {
      if (value instanceof HeldList) return value.open();
      const bytes = checked(value);
      // A small array may be lent too, and is then written until its reaction ends.
      const least = spans.hasOpenBuffers() ? 1 : spans.LEAST_SHARED;
      const span = holder === "port" && bytes.length >= least ? spans.use().spanOf(bytes) : NO_SPAN;
      if (span !== NO_SPAN) return new HeldList(Items, span, [bytes.length / itemSize]);
      const copy = Buffer.allocUnsafeSlow(bytes.length);
      copy.set(bytes);
      return over(Items, copy);
    },
  };
}

/** `item` is its name in LF, and a free dimension is null. */
export function tensor<Data extends Items>(
  Items: ItemsClass<Data>,
  item: string,
  dimensions: (number | null)[],
): Codec<object> {
  const type = item + showShape(dimensions);
  const checkShape = (shape: readonly number[]): void => {
    const fits = (size: number | null, index: number): boolean =>
      size === null ? shape[index] <= MOST_PER_DIMENSION : shape[index] === size;
    if (shape.length === dimensions.length && dimensions.every(fits)) return;
    throw new RangeError(
      `a tensor of shape ${showShape(shape)} is not a value of type \`${type}\``,
    );
  };
  const withItems = (shape: readonly number[], spanOf: (size: number) => Span): Held => {
    const size = countOf(shape) * Items.BYTES_PER_ELEMENT;
    const span = size === 0 ? NO_SPAN : spanOf(size);
    if (span === NO_SPAN && size > 0) throw tooLarge(size);
    return new HeldTensor(Items, span, shape);
  };
  const held = (value: object): Held => {
    if (value instanceof HeldTensor) return value;
    if (!(value instanceof TensorObject)) throw misfit(value, type);
    checkShape(value.shape);
    const loan = TensorObject.loanOf(value);
    if (loan?.Items === Items) return new HeldTensor(Items, loan.span, value.shape);
    if (!(value.data instanceof Items)) {
      const found = value.data[Symbol.toStringTag];
      throw new TypeError(`the data of \`${type}\` is a ${Items.name}, not a ${found}`);
    }
    const bytes = bytesOf(value.data);
    checkCount(value.data.length, value.shape);
    return withItems(value.shape, () => spans.use().spanOf(bytes));
  };
  return {
    isStrict: true,
    write(writer, value) {
      const { shape, span } = held(value);
      for (let i = 0; i < shape.length; i++) writer.count(shape[i]);
      if (span !== NO_SPAN) writer.span(span);
    },
    read(reader) {
      const shape = Object.freeze(dimensions.map(() => reader.count(0)));
      checkShape(shape);
      return withItems(shape, (size) => reader.span(size, Items.BYTES_PER_ELEMENT));
    },
    copy: (value, holder) => (holder === "port" ? held(value) : held(value).open(holder)),
  };
}
