/** What generated code binds a reactor's names to. */

import { type Access, addon } from "./addon.ts";
import * as cells from "./cells.ts";
import { flag, type Reading } from "./flags.ts";
import { copyOnce } from "./items.ts";
import { native } from "./objects.ts";
import type { Codec, Holder } from "./portable.ts";
import type { Read } from "./shapes.ts";
import * as spans from "./spans.ts";
import { Tag, TimeValue } from "./time.ts";
import { type Util, util } from "./util.ts";

export interface MemberInfo {
  /** `out`, or `child.out` */
  name: string;
  portable?: Codec;
  proto?: Codec;
  /** In place of the usual one. */
  native?: Codec;
  /** Of a `mutable input` with tensors in it. */
  isMutable?: boolean;
}

export interface ReactorClass {
  members: MemberInfo[];
  children: (number | null)[];
  reactions: Access[];
  watchdogs: Access[];
  /** The parent's `children` gives the arguments. */
  create(this: Context, self: Reactor, given: never): Behavior;
}

/** One reactor's code, closed over its parameters and state. */
export interface Behavior {
  /** The arguments of each child. */
  children?: (((bankIndex: number) => object) | null)[];
  reactions?: { body(): void; deadline?(): void; tardy?(): void }[];
  watchdogs?: (() => void)[];
  /** By mode; `outside` is for the variables that are in none. */
  resetState?: { [mode: number]: () => void; outside?(): void };
  /** Only where its federate saves its state. */
  saver?: Saver;
}

export interface Saver {
  /** The `@save` and `@restore` methods. */
  before?(): void;
  after?(): void;
  /** These two throw the reason for failing. */
  save(): Buffer;
  restore(bytes: Buffer): void;
}

/** `this` in a reactor's code. `Members` has the type of each port and action, by its name. */
export interface Context<Members = Record<string, unknown>> {
  readonly util: Util;
  /** Its position in its bank, or -1 if it is not in one. */
  getBankIndex(): number;
  getName(): string;
  getFullName(): string;
  /** The tag that another federate meant an input's latest value to have. */
  getIntendedTag(port: string, channel?: number): Tag;
  /** Whether a value has come at this tag. An input with `@hold` has one even if none has. */
  isPresent(name: keyof Members, channel?: number): boolean;
  /** The latest value of an input or a physical action with `@keep`, from this tag or before. */
  getLatest<Name extends keyof Members>(name: Name, channel?: number): Members[Name] | undefined;
  /** How many values were skipped just before that. */
  getSkipped(name: keyof Members, channel?: number): number;
  /** How long ago that was sent or scheduled. */
  getAge(name: keyof Members, channel?: number): TimeValue | undefined;
}

/** Gives `this` in `create` the types of the reactor's members. */
export function withMembers<Members>(
  context: Context,
  create: (this: Context<Members>) => Behavior,
): Behavior {
  return create.call(context as unknown as Context<Members>);
}

export interface Sched<T> extends Read<T> {
  /** Returns whether the event was kept, which a spacing policy may refuse. */
  schedule(extraDelay: TimeValue | 0, value?: T): boolean;
}

export interface Watchdog {
  start(extraTimeout?: TimeValue | 0): void;
  stop(): void;
}

export interface Mode {
  /** Switches to this mode after the current tag. */
  set(): void;
}

/** Callbacks may outlive the program; what they ask of it then has no effect. */
let ended = false;

export function end(): void {
  ended = true;
}

function nanoseconds(time: TimeValue | 0): bigint {
  return time === 0 ? 0n : time.toNanoseconds();
}

/**
 * The channels of a port, reactor by reactor if it belongs to a bank of children. Data is copied
 * on its way in and out, so that no reactor sees what another does to it, wherever the two run.
 */
export class Port<T> {
  protected readonly first: number;
  readonly count: number;
  /** The channels that were present when the running reaction began. */
  present: () => number[] = () => [];
  private readonly width: number;
  protected readonly info: MemberInfo;
  /** What `latest` has given out, by the originals. */
  private given: WeakMap<object, unknown> | undefined;

  constructor(info: MemberInfo, first: number, count: number, reactors = 1) {
    this.info = info;
    this.first = first;
    this.count = count;
    this.width = count / reactors;
  }

  get(channel = 0): T | undefined {
    const value = cells.read(this.first + channel);
    if (typeof value !== "object" || value === null) return value as T | undefined;
    return this.copy(value, this.info.isMutable ? "writer" : "reader") as T;
  }

  latest(channel: number): T | undefined {
    const value = addon.showLatest(this.first + channel) ? cells.read(cells.SCRATCH) : undefined;
    if (typeof value !== "object" || value === null) return value as T | undefined;
    this.given ??= new WeakMap();
    return copyOnce(value, this.given, () => this.copy(value, "reader", cells.SCRATCH)) as T;
  }

  /** The channels of one reactor, or else of all. */
  getAll(reactor?: number): (T | undefined)[] {
    const [start, width] = [
      (reactor ?? 0) * this.width,
      reactor === undefined ? this.count : this.width,
    ];
    const values: (T | undefined)[] = [];
    for (let i = 0; i < width; i++) values.push(this.get(start + i));
    return values;
  }

  set(value: T | undefined, channel = 0): void {
    if (value === undefined || Object.is(value, cells.read(this.first + channel))) return;
    this.write(this.first + channel, value);
  }

  setAll(values: (T | undefined)[], reactor?: number): void {
    const [start, width] = [
      (reactor ?? 0) * this.width,
      reactor === undefined ? this.count : this.width,
    ];
    if (values.length > width) throw this.noChannel(values.length - 1, width);
    for (let i = 0; i < values.length; i++) this.set(values[i], start + i);
  }

  has(channel: number): boolean {
    return Number.isInteger(channel) && channel >= 0 && channel < this.count;
  }

  noChannel(channel: number, width = this.count): RangeError {
    return new RangeError(`\`${this.info.name}\` has no channel ${channel}: its width is ${width}`);
  }

  /** For a reader, the last argument is the cell that has the value. */
  protected copy(value: unknown, holder: Holder, _cell?: number): unknown {
    return (this.info.portable?.copy ?? native.copy)(value, holder);
  }

  /** A value is the same whether or not its receiver is in this process. */
  protected write(cell: number, value: unknown): void {
    const codec = this.info.portable;
    try {
      if (codec?.fit !== undefined) return cells.write(cell, codec.fit(value));
      const isObject = typeof value === "object" && value !== null;
      if (!isObject && !codec?.isStrict) return cells.write(cell, value);
      // A value that was refused may have left some.
      spans.takeGathered();
      cells.write(cell, this.copy(value, "port"), spans.takeGathered());
    } catch (error) {
      if (error instanceof Error)
        error.message = `cannot set \`${this.info.name}\`: ${error.message}`;
      throw error;
    }
  }
}

export class Action<T> extends Port<T> implements Sched<T> {
  schedule(extraDelay: TimeValue | 0, value?: T): boolean {
    if (ended) return false;
    const delay = nanoseconds(extraDelay);
    if (value === undefined || value === null) cells.write(cells.SCRATCH, null);
    else this.write(cells.SCRATCH, value);
    spans.settle();
    return addon.schedule(this.first, delay);
  }

  /** An action's value stays in its reactor, so it is not copied unless it may have a loan in it. */
  protected override copy(value: unknown, holder: Holder, cell = this.first): unknown {
    const codec = this.info.portable;
    const needsCopy =
      holder === "port" ? codec?.isStrict || spans.hasOpenBuffers() : cells.hasSpans(cell);
    return codec !== undefined && needsCopy ? super.copy(value, holder) : value;
  }
}

export class Reactor {
  readonly context: Context;
  private readonly id: number;
  private readonly members: MemberInfo[];
  private readonly firstCells: number[];
  private readonly handles: Port<unknown>[] = [];
  private readonly banks: number[][] = [];
  readonly bankIndex: number;

  constructor(id: number, members: MemberInfo[], firstCells: number[], bankIndex: number) {
    this.id = id;
    this.members = members;
    this.firstCells = firstCells;
    this.bankIndex = bankIndex;
    const name = addon.name(id);
    const position = name.endsWith("]") ? bankIndex : -1;
    this.context = {
      util,
      getBankIndex: () => position,
      getName: () => name,
      getFullName: () => addon.fullName(id),
      getIntendedTag: (port, channel = 0) => this.intendedTag(port, channel),
      isPresent: (name, channel = 0) => addon.isPresent(this.readableCell(name, channel)),
      getLatest: (name, channel = 0) => this.handles[this.readable(name, channel)].latest(channel),
      getSkipped: (name, channel = 0) => addon.skipped(this.readableCell(name, channel)),
      getAge: (name, channel = 0) => {
        const age = addon.age(this.readableCell(name, channel));
        return age === null ? undefined : TimeValue.fromNanoseconds(age);
      },
    };
  }

  /** `own` is what the parent has given, which a value from the runtime beats. */
  argument<T>(parameter: number, reading: Reading, own: T | undefined): T | undefined {
    const given = flag<T>(this.id, parameter, reading);
    return given === undefined ? own : given;
  }

  /** `child` is given for a port of a child. */
  port<T>(member: number, child?: number): Port<T> {
    const reactors = child === undefined ? 1 : this.bank(child).length;
    const first = this.firstCells[member];
    const port = new Port<T>(this.members[member], first, this.cellCount(member), reactors);
    port.present = () => addon.presentChannels(this.id, member);
    return (this.handles[member] = port);
  }

  action<T>(member: number): Action<T> {
    return (this.handles[member] = new Action<T>(this.members[member], this.firstCells[member], 1));
  }

  /** The positions in a bank of children. */
  bank(child: number): readonly number[] {
    return (this.banks[child] ??= [...Array(addon.bankWidth(this.id, child)).keys()]);
  }

  timer(timer: number): Tag | undefined {
    return addon.timerIsPresent(this.id, timer) ? util.getCurrentTag() : undefined;
  }

  watchdog(watchdog: number): Watchdog {
    return {
      start: (extraTimeout = 0) => {
        if (!ended) addon.startWatchdog(this.id, watchdog, nanoseconds(extraTimeout));
      },
      stop: () => {
        if (!ended) addon.stopWatchdog(this.id, watchdog);
      },
    };
  }

  mode(mode: number, transition: "reset" | "history"): Mode {
    return { set: () => addon.setMode(this.id, mode, transition === "history") };
  }

  defineTime(index: number, time: TimeValue | 0): void {
    addon.defineTime(this.id, index, nanoseconds(time));
  }

  private cellCount(member: number): number {
    return this.firstCells[member + 1] - this.firstCells[member];
  }

  private member(port: string, channel: number): number {
    const member = this.members.findIndex(({ name }) => name === port);
    if (
      member < 0 ||
      !Number.isInteger(channel) ||
      channel < 0 ||
      channel >= this.cellCount(member)
    ) {
      throw new RangeError(`there is no port \`${port}\` with a channel ${channel}`);
    }
    return member;
  }

  /** Elsewhere, what it reads would depend on the order in which reactions happen to run. */
  private readable(name: string, channel: number): number {
    const member = this.member(name, channel);
    if (addon.mayRead(this.id, member)) return member;
    throw new Error(`\`${name}\` can be read only during a reaction that declares it so`);
  }

  private readableCell(name: string, channel: number): number {
    return this.firstCells[this.readable(name, channel)] + channel;
  }

  private intendedTag(port: string, channel: number): Tag {
    const cell = this.firstCells[this.member(port, channel)] + channel;
    const { time, microstep } = addon.intendedTag(cell);
    return new Tag(TimeValue.fromNanoseconds(time), microstep);
  }
}
