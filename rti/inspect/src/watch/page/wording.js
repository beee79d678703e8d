// Numbers as people read them.

/** @type {(value: number, digits: number) => string} */
export function rounded(value, digits) {
  if (Number.isInteger(value) && Math.abs(value) < 1e15) return String(value);
  const short = Number(value.toPrecision(digits));
  const isExtreme = Math.abs(short) < 1e-4 || Math.abs(short) >= 1e15;
  return isExtreme ? short.toExponential() : String(short);
}

/** @type {(value: number, units: string[]) => string} Each unit is 1000 of the one before. */
function scaled(value, [unit, ...larger]) {
  if (Math.abs(value) >= 999.5 && larger.length > 0) return scaled(value / 1000, larger);
  return `${Number(value.toPrecision(3))} ${unit}`;
}

/** @type {(nanos: number) => string} */
export const duration = (nanos) => scaled(nanos, ["ns", "µs", "ms", "s"]);

/** @type {(perSecond: number) => string} */
export const rate = (perSecond) => scaled(Number(perSecond.toFixed(2)), ["Hz", "kHz", "MHz"]);

/** @type {(nanos: number) => string} */
export const instant = (nanos) => `${(nanos / 1e9).toFixed(3)} s`;

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
