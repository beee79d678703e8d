/** Times and tags. */

/** The nanoseconds in each unit. Of two names for one, `TimeUnit[unit]` gives the later. */
export enum TimeUnit {
  nsec = 1,
  usec = 1e3,
  msec = 1e6,
  secs = 1e9,
  sec = secs,
  minutes = 60e9,
  minute = minutes,
  hours = 3600e9,
  hour = hours,
  days = 86400e9,
  day = days,
  weeks = 604800e9,
  week = weeks,
}

const BILLION = 1_000_000_000n;
const NEVER = -(2n ** 63n);
const FOREVER = 2n ** 63n - 1n;
const NEVER_SECONDS = Number.MIN_SAFE_INTEGER;
const FOREVER_SECONDS = Number.MAX_SAFE_INTEGER;

function isCount(value: number): boolean {
  return Number.isInteger(value) && value >= 0;
}

/** An instant or an interval. It is never negative, except for `never()`. */
export class TimeValue {
  private readonly seconds: number;
  private readonly nanoseconds: number;

  constructor(seconds: number, nanoseconds = 0) {
    if (!(isCount(seconds) || seconds === NEVER_SECONDS) || !isCount(nanoseconds)) {
      throw new RangeError(
        `a time is a whole number that is not negative, unlike ${seconds} s + ${nanoseconds} ns`,
      );
    }
    this.seconds = Math.min(seconds + Math.floor(nanoseconds / 1e9), FOREVER_SECONDS);
    this.nanoseconds = this.isForever() || this.isNever() ? 0 : nanoseconds % 1e9;
  }

  static zero = (): TimeValue => new TimeValue(0);
  static never = (): TimeValue => new TimeValue(NEVER_SECONDS);
  static forever = (): TimeValue => new TimeValue(FOREVER_SECONDS);
  static sec = (count: number): TimeValue => TimeValue.withUnits(count, TimeUnit.sec);
  static msec = (count: number): TimeValue => TimeValue.withUnits(count, TimeUnit.msec);
  static usec = (count: number): TimeValue => TimeValue.withUnits(count, TimeUnit.usec);
  static nsec = (count: number): TimeValue => TimeValue.withUnits(count, TimeUnit.nsec);
  static secs = TimeValue.sec;
  static msecs = TimeValue.msec;
  static usecs = TimeValue.usec;
  static nsecs = TimeValue.nsec;

  static secsAndNs(seconds: number, nanoseconds: number): TimeValue {
    return new TimeValue(seconds, nanoseconds);
  }

  static withUnits(count: number, unit: TimeUnit): TimeValue {
    return new TimeValue(...split(count, unit));
  }

  /** The least and the greatest 64-bit integers stand for `never()` and `forever()`. */
  static fromNanoseconds(nanoseconds: bigint): TimeValue {
    if (nanoseconds === NEVER) return TimeValue.never();
    if (nanoseconds < 0n) throw new RangeError(`the time ${nanoseconds} ns is negative`);
    if (nanoseconds >= FOREVER) return TimeValue.forever();
    return new TimeValue(Number(nanoseconds / BILLION), Number(nanoseconds % BILLION));
  }

  static fromBinary(bytes: Buffer): TimeValue {
    return TimeValue.fromNanoseconds(bytes.readBigInt64LE());
  }

  add(other: TimeValue): TimeValue {
    if (this.isNever() || other.isNever()) {
      return this.isForever() || other.isForever() ? TimeValue.zero() : TimeValue.never();
    }
    return new TimeValue(this.seconds + other.seconds, this.nanoseconds + other.nanoseconds);
  }

  /** Throws if `other` is later. */
  subtract(other: TimeValue): TimeValue {
    if (this.isEarlierThan(other)) throw new RangeError(`${this} minus ${other} is negative`);
    if (this.isForever() && !other.isForever()) return this;
    const borrow = this.nanoseconds < other.nanoseconds ? 1 : 0;
    const nanoseconds = this.nanoseconds + borrow * 1e9 - other.nanoseconds;
    return new TimeValue(this.seconds - borrow - other.seconds, nanoseconds);
  }

  /** A fractional factor gives the nearest nanosecond. */
  multiply(factor: number): TimeValue {
    if (!(factor >= 0)) throw new RangeError(`cannot multiply a time by ${factor}`);
    if (factor > 0 && (this.isForever() || this.isNever())) return this;
    const nanoseconds = this.toNanoseconds();
    return TimeValue.fromNanoseconds(
      Number.isInteger(factor)
        ? nanoseconds * BigInt(factor)
        : BigInt(Math.round(Number(nanoseconds) * factor)),
    );
  }

  difference(other: TimeValue): TimeValue {
    return this.isEarlierThan(other) ? other.subtract(this) : this.subtract(other);
  }

  isEqualTo(other: TimeValue): boolean {
    return this.compare(other) === 0;
  }

  isEarlierThan(other: TimeValue): boolean {
    return this.compare(other) < 0;
  }

  isLaterThan(other: TimeValue): boolean {
    return this.compare(other) > 0;
  }

  isZero(): boolean {
    return this.seconds === 0 && this.nanoseconds === 0;
  }

  isNever(): boolean {
    return this.seconds === NEVER_SECONDS;
  }

  isForever(): boolean {
    return this.seconds === FOREVER_SECONDS;
  }

  /** Rounds up. */
  toMilliseconds(): number {
    return this.seconds * 1000 + Math.ceil(this.nanoseconds / 1e6);
  }

  /** As the runtime counts time, in which anything past 292 years is forever. */
  toNanoseconds(): bigint {
    if (this.isNever()) return NEVER;
    const nanoseconds = BigInt(this.seconds) * BILLION + BigInt(this.nanoseconds);
    return nanoseconds < FOREVER ? nanoseconds : FOREVER;
  }

  toTimeTuple(): [number, number] {
    return [this.seconds, this.nanoseconds];
  }

  toBinary(): Buffer {
    const bytes = Buffer.alloc(8);
    bytes.writeBigInt64LE(this.toNanoseconds());
    return bytes;
  }

  toString(): string {
    return `(${this.seconds} secs; ${this.nanoseconds} nsecs)`;
  }

  private compare(other: TimeValue): number {
    return this.seconds - other.seconds || this.nanoseconds - other.nanoseconds;
  }
}

/** Seconds and nanoseconds. Every unit is a multiple or a divisor of a second. */
function split(count: number, unit: TimeUnit): [number, number] {
  if (!isCount(count)) {
    throw new RangeError(`a time is a whole number that is not negative, unlike ${count}`);
  }
  if (unit >= 1e9) return [count * (unit / 1e9), 0];
  const perSecond = 1e9 / unit;
  const rest = count % perSecond;
  return [Math.round((count - rest) / perSecond), rest * unit];
}

/** A time that prints in the unit that it was given in. */
export class UnitBasedTimeValue extends TimeValue {
  readonly #text: string;

  constructor(count: number, unit: TimeUnit) {
    super(...split(count, unit));
    this.#text = `${count} ${TimeUnit[unit]}`;
  }

  override toString(): string {
    return #text in this ? this.#text : super.toString();
  }
}

/** A point of superdense time. */
export class Tag {
  readonly time: TimeValue;
  readonly microstep: number;

  constructor(time: TimeValue, microstep = 0) {
    if (!isCount(microstep)) {
      throw new RangeError(
        `a microstep is a whole number that is not negative, unlike ${microstep}`,
      );
    }
    this.time = time;
    this.microstep = microstep;
  }

  static fromBinary(bytes: Buffer): Tag {
    return new Tag(TimeValue.fromBinary(bytes), bytes.readUInt32LE(8));
  }

  isSmallerThan(other: Tag): boolean {
    return this.time.isEqualTo(other.time)
      ? this.microstep < other.microstep
      : this.time.isEarlierThan(other.time);
  }

  isGreaterThan(other: Tag): boolean {
    return other.isSmallerThan(this);
  }

  isSmallerThanOrEqualTo(other: Tag): boolean {
    return !other.isSmallerThan(this);
  }

  isGreaterThanOrEqualTo(other: Tag): boolean {
    return !this.isSmallerThan(other);
  }

  isSimultaneousWith(other: Tag): boolean {
    return this.time.isEqualTo(other.time) && this.microstep === other.microstep;
  }

  /** A delay of zero is one microstep. */
  getLaterTag(delay: TimeValue | undefined): Tag {
    if (delay === undefined) return this;
    return delay.isZero() ? this.getMicroStepLater() : new Tag(this.time.add(delay));
  }

  getMicroStepLater(): Tag {
    return this.getMicroStepsLater(1);
  }

  getMicroStepsLater(count: number): Tag {
    return new Tag(this.time, this.microstep + count);
  }

  getTimeDifference(other: Tag): TimeValue {
    return this.time.difference(other.time);
  }

  toBinary(): Buffer {
    const bytes = Buffer.concat([this.time.toBinary()], 12);
    bytes.writeUInt32LE(this.microstep, 8);
    return bytes;
  }

  toString(): string {
    return `(${this.time}, ${this.microstep})`;
  }
}
