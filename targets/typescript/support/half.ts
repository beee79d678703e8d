/** IEEE 754's 16-bit numbers, which Node has no type for before version 24. */

const SIGN = 0x8000;
const INFINITY = 0x7c00;
const QUIET_NAN = 0x7e00;
const FRACTIONS = 1024;
const LEAST_EXPONENT = -14;

/** The distance between neighbours, for each exponent from the least. */
const STEPS = Array.from({ length: 30 }, (_, index) => (1 << index) / (1 << 24));

function toBits(value: number): number {
  if (Number.isNaN(value)) return QUIET_NAN;
  const sign = value < 0 || Object.is(value, -0) ? SIGN : 0;
  const size = Math.abs(value);
  if (size >= 65536) return sign | INFINITY;
  const index = Math.max(0, 31 - Math.clz32(size * (1 << -LEAST_EXPONENT)));
  // The sum has no room for a fraction, so it is rounded to the nearest, and a tie to even.
  const steps = size / STEPS[index] + 2 ** 52 - 2 ** 52;
  return sign | (index * FRACTIONS + steps);
}

function fromBits(bits: number): number {
  const [exponent, fraction] = [(bits & INFINITY) >> 10, bits & (FRACTIONS - 1)];
  let size = fraction === 0 ? Infinity : NaN;
  if (exponent === 0) size = fraction * STEPS[0];
  else if (exponent < 31) size = (FRACTIONS + fraction) * STEPS[exponent - 1];
  return bits & SIGN ? -size : size;
}

/** An array or a tensor of `f16` holds its items' bits in a `Uint16Array`. */
export const f16 = {
  toBits,
  fromBits,
  /** The nearest `f16`. */
  round: (value: number): number => fromBits(toBits(value)),
  encode(values: ArrayLike<number>): Uint16Array {
    const bits = new Uint16Array(values.length);
    for (let i = 0; i < bits.length; i++) bits[i] = toBits(values[i]);
    return bits;
  },
  decode(bits: ArrayLike<number>): Float32Array {
    const values = new Float32Array(bits.length);
    for (let i = 0; i < values.length; i++) values[i] = fromBits(bits[i]);
    return values;
  },
};
