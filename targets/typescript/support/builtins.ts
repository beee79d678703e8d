/** JavaScript's own names, for generated code: a program may use the bare ones for itself. */

export const BigInt = globalThis.BigInt;
export const Buffer = globalThis.Buffer;
export const Int8Array = globalThis.Int8Array;
export const Int16Array = globalThis.Int16Array;
export const Int32Array = globalThis.Int32Array;
export const BigInt64Array = globalThis.BigInt64Array;
export const Uint8Array = globalThis.Uint8Array;
export const Uint16Array = globalThis.Uint16Array;
export const Uint32Array = globalThis.Uint32Array;
export const BigUint64Array = globalThis.BigUint64Array;
export const Float32Array = globalThis.Float32Array;
export const Float64Array = globalThis.Float64Array;

export type Buffer = globalThis.Buffer;
export type Int8Array = globalThis.Int8Array;
export type Int16Array = globalThis.Int16Array;
export type Int32Array = globalThis.Int32Array;
export type BigInt64Array = globalThis.BigInt64Array;
export type Uint8Array = globalThis.Uint8Array;
export type Uint16Array = globalThis.Uint16Array;
export type Uint32Array = globalThis.Uint32Array;
export type BigUint64Array = globalThis.BigUint64Array;
export type Float32Array = globalThis.Float32Array;
export type Float64Array = globalThis.Float64Array;
