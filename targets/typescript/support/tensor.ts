/** Tensors as reactions have them. */

import { inspect } from "node:util";
import * as spans from "./spans.ts";
import { NO_SPAN, type Span } from "./spans.ts";
import type { TimeValue } from "./time.ts";

export type Items =
  | Int8Array
  | Int16Array
  | Int32Array
  | BigInt64Array
  | Uint8Array
  | Uint16Array
  | Uint32Array
  | BigUint64Array
  | Float32Array
  | Float64Array;

export interface ItemsClass<Data> {
  new (buffer: ArrayBuffer): Data;
  readonly name: string;
  readonly BYTES_PER_ELEMENT: number;
}

type Mutator = "copyWithin" | "fill" | "reverse" | "set" | "sort";

/** It cannot be written, but can be given to any function that takes such an array. */
export type ReadonlyItems<Data> = {
  readonly [Key in keyof Data]: Key extends Mutator
    ? (this: "an array that is not read-only", ...given: any[]) => any
    : Key extends "subarray"
      ? (begin?: number, end?: number) => ReadonlyItems<Data>
      : Data[Key];
};

interface TensorMethods<Data extends Items> {
  /** The outermost dimension first. */
  readonly shape: readonly number[];
  /** The same tensor, but valid for as long as it is referenced. */
  keep(): ReadonlyTensor<Data>;
  /** Ends its use. The memory of a kept tensor goes back now, and not when it is collected. */
  release(): void;
  /** A writable copy, which is valid for as long as it is referenced. */
  clone(): Tensor<Data>;
}

export interface Tensor<Data extends Items = Items> extends TensorMethods<Data> {
  /** In row-major order. */
  readonly data: Data;
}

export interface ReadonlyTensor<Data extends Items = Items> extends TensorMethods<Data> {
  readonly data: ReadonlyItems<Data>;
}

/** A portable type whose tensors are read-only, and with `Lists` its typed arrays too. */
export type Received<T, Lists = false> =
  T extends Tensor<infer Data>
    ? ReadonlyTensor<Data>
    : T extends Items
      ? Lists extends true
        ? ReadonlyItems<T>
        : T
      : T extends TimeValue
        ? T
        : { [Key in keyof T]: Received<T[Key], Lists> };

export const MOST_PER_DIMENSION = 2 ** 32 - 1;

export function showShape(shape: readonly (number | null)[]): string {
  return `[${shape.map((size) => size ?? "_").join(", ")}]`;
}

/** How many items a shape has. */
export function countOf(shape: readonly number[]): number {
  let count = 1;
  for (let i = 0; i < shape.length; i++) {
    if (!Number.isInteger(shape[i]) || shape[i] < 0 || shape[i] > MOST_PER_DIMENSION) {
      throw new RangeError(`${showShape(shape)} is not a shape`);
    }
    count *= shape[i];
  }
  return count;
}

export function tooLarge(size: number): RangeError {
  const reason = size > spans.MOST_BYTES ? "the limit is 1 GiB" : "there is no memory for it";
  return new RangeError(`cannot have a tensor of ${size} bytes: ${reason}`);
}

function expired(what: string): TypeError {
  return new TypeError(
    `${what} is used after the reaction that read or lent it has ended; ` +
      "in that reaction, call the tensor's `keep()` and use the result",
  );
}

export function bytesOf(items: ArrayBufferView): Uint8Array {
  try {
    return new Uint8Array(items.buffer, items.byteOffset, items.byteLength);
  } catch {
    throw expired("an array whose buffer is detached, such as a tensor's `data`,");
  }
}

/** Items that a reaction has until it ends. */
class Loan<Data> {
  readonly round = spans.round;
  readonly Items: ItemsClass<Data>;
  readonly span: Span;
  readonly isWritable: boolean;

  constructor(Items: ItemsClass<Data>, span: Span, isWritable: boolean) {
    this.Items = Items;
    this.span = span;
    this.isWritable = isWritable;
  }
}

export class TensorObject<Data extends Items = Items> implements Tensor<Data> {
  readonly shape: readonly number[];
  declare readonly data: Data;
  /** A tensor that is only passed on never needs it. */
  #data: Data | undefined;
  readonly #loan: Loan<Data> | undefined;
  /** That of `data`, if it is from `keep`. */
  #kept: ArrayBuffer | undefined;
  #isReleased = false;

  /** A property of each tensor, so that what compares, prints or clones objects sees it. */
  static readonly #DATA = {
    enumerable: true,
    get(this: TensorObject): Items {
      const loan = TensorObject.loanOf(this);
      return (this.#data ??= new loan!.Items(spans.open(loan!.span)));
    },
  };

  constructor(data: Data | Loan<Data>, shape?: readonly number[]) {
    if (data instanceof Loan) {
      this.#loan = data;
      this.shape = shape!;
    } else {
      this.#data = data;
      this.shape = Object.freeze([...(shape ?? [data.length])]);
      checkCount(bytesOf(data).length / data.BYTES_PER_ELEMENT, this.shape);
    }
    Object.defineProperty(this, "data", TensorObject.#DATA);
  }

  static lend<Data extends Items>(Items: ItemsClass<Data>, shape: readonly number[]): Tensor<Data> {
    const size = countOf(shape) * Items.BYTES_PER_ELEMENT;
    if (size > spans.MOST_BYTES) throw tooLarge(size);
    if (!spans.isInReaction()) return new TensorObject(new Items(new ArrayBuffer(size)), shape);
    const provider = spans.use();
    const span = size === 0 ? NO_SPAN : provider.lendSpan(size);
    if (span === NO_SPAN && size > 0) throw tooLarge(size);
    return new TensorObject(new Loan(Items, span, true), Object.freeze(shape.slice()));
  }

  /** `shape` is frozen. */
  static received<Data extends Items>(
    Items: ItemsClass<Data>,
    span: Span,
    shape: readonly number[],
  ): Tensor<Data> {
    const provider = spans.use();
    if (span !== NO_SPAN) provider.useSpan(span);
    return new TensorObject(new Loan(Items, span, false), shape);
  }

  /** Throws if it has been taken back. */
  static loanOf<Data extends Items>(tensor: TensorObject<Data>): Loan<Data> | undefined {
    if (tensor.#isReleased) throw new TypeError("a tensor is used after its `release()`");
    const loan = tensor.#loan;
    if (loan !== undefined && loan.round !== spans.round) throw expired("a tensor");
    return loan;
  }

  keep(): ReadonlyTensor<Data> {
    const loan = TensorObject.loanOf(this);
    if (loan === undefined) return readonly(this);
    if (loan.isWritable || loan.span === NO_SPAN) return readonly(this.clone());
    const buffer = spans.use().keepBuffer(loan.span);
    const kept = new TensorObject(new loan.Items(buffer), this.shape);
    kept.#kept = buffer;
    return readonly(kept);
  }

  release(): void {
    if (this.#kept !== undefined) spans.release(this.#kept);
    this.#data = this.#kept = undefined;
    this.#isReleased = true;
  }

  clone(): Tensor<Data> {
    // A Buffer's own `slice` would not copy.
    return new TensorObject(Int8Array.prototype.slice.call(this.data) as Data, this.shape);
  }

  /** Node would not call the getter. */
  [inspect.custom](_: number, options: object): string {
    const isOver = this.#isReleased || (this.#loan?.round ?? spans.round) !== spans.round;
    return `Tensor ${inspect({ shape: this.shape, data: isOver ? "gone" : this.data }, options)}`;
  }
}

function readonly<Data extends Items>(tensor: Tensor<Data>): ReadonlyTensor<Data> {
  return tensor as unknown as ReadonlyTensor<Data>;
}

export function checkCount(count: number, shape: readonly number[]): void {
  if (count === countOf(shape)) return;
  throw new RangeError(`the shape ${showShape(shape)} has ${countOf(shape)} items, not ${count}`);
}

/** The type of such an array on any buffer, which is how LF's types are written. */
type OnAnyBuffer<Data extends Items> = Extract<Items, Pick<Data, typeof Symbol.toStringTag>>;

export interface TensorClass {
  /** It uses the array itself. With no shape, it has one dimension. */
  new <Data extends Items>(data: Data, shape?: readonly number[]): Tensor<OnAnyBuffer<Data>>;
  /**
   * Lends the memory that receivers will read, until the reaction ends. Its items may be left from
   * an earlier value. Outside a reaction, this makes an ordinary tensor.
   */
  lend<Data extends Items>(
    Items: ItemsClass<Data>,
    shape: readonly number[],
  ): Tensor<OnAnyBuffer<Data>>;
}

export const Tensor = Object.defineProperty(TensorObject, "name", {
  value: "Tensor",
}) as unknown as TensorClass;
