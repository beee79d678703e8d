/** The runtime library's exports, which `federates/node` defines and documents. */

import * as path from "node:path";
import { provide, type Span, type Spans } from "./spans.ts";
import type { Sink, Source } from "./wire.ts";

/** The members whose cells a body may read and write. */
export interface Access {
  reads: number[];
  writes: number[];
}

export interface ClassLayout {
  memberCount: number;
  /** The class of each child, or null for one that runs in another module. */
  children: (number | null)[];
  reactions: Access[];
  watchdogs: Access[];
}

export interface RawTag {
  time: bigint;
  microstep: number;
}

export interface Argument {
  flag: string;
  text: string;
  /** In the wire format, if the type is portable. */
  bytes: Buffer;
}

export interface Creation {
  /** Null for the main reactor. */
  parent?: number | null;
  child: number;
  class: number;
  bankIndex: number;
  /** The first cell of each member, and the end of the last. */
  cells: number[];
}

export interface Callbacks {
  create(creation: Creation): void;
  react(reactor: number, reaction: number, body: number): void;
  watchdogExpired(reactor: number, watchdog: number): void;
  resetState(reactor: number, mode: number): void;
  /** Returns the bytes, or the reason for failing. */
  saveState(reactor: number): Buffer | string;
  /** These three return the reason for failing, if they do. */
  restoreState(reactor: number, bytes: Buffer): string | undefined;
  encode(classIndex: number, member: number, encoding: number): string | undefined;
  decode(classIndex: number, member: number, encoding: number, size: number): string | undefined;
  wake(): void;
}

interface Addon extends Sink, Source, Spans {
  /** Returns the module of each TypeScript federate of the process. */
  beginMain(module: number, directory: string, argv: string[]): string[];
  /** Returns the number of cells. */
  attach(position: number, module: number, classes: ClassLayout[], callbacks: Callbacks): number;
  drive(budget: bigint): number;
  beginAwaiting(): void;
  actAsAwaiting(isSet: boolean): void;
  endAwaiting(): void;
  /** Returns the exit status. */
  endMain(): number;
  shareCells(cells: Float64Array, written: Uint32Array): void;
  takeReleased(): number[];
  holdSpan(object: number, span: Span): void;
  dropSpans(object: number): void;

  bankWidth(reactor: number, child: number): number;
  defineTime(reactor: number, index: number, time: bigint): void;
  name(reactor: number): string;
  fullName(reactor: number): string;
  argument(reactor: number, parameter: number): Argument | null;

  currentTag(): RawTag;
  firstTag(): RawTag;
  currentTime(): bigint;
  startTime(): bigint;
  physicalTime(): bigint;
  intendedTag(cell: number): RawTag;
  isPresent(cell: number): boolean;
  mayRead(reactor: number, member: number): boolean;
  /** The value goes to cell 0. */
  showLatest(cell: number): boolean;
  skipped(cell: number): number;
  age(cell: number): bigint | null;
  timerIsPresent(reactor: number, timer: number): boolean;
  /** Those that were present when the running reaction began. */
  presentChannels(reactor: number, member: number): number[];
  /** The value is in cell 0. */
  schedule(cell: number, extraDelay: bigint): boolean;
  requestStop(): void;
  leave(): void;
  isReplaying(): boolean;
  markFailed(): void;
  /** It returns only if other federates share the process. */
  fail(message: string): void;
  setMode(reactor: number, mode: number, history: boolean): void;
  startWatchdog(reactor: number, watchdog: number, extraTimeout: bigint): void;
  stopWatchdog(reactor: number, watchdog: number): void;
  checkDeadline(invokeHandler: boolean): boolean;
  updateDeadline(deadline: bigint): void;
  maxwait(): bigint;
  setMaxwait(maxwait: bigint): void;
  logLevel(): number;
  federationId(): string;
}

/** The bundle is in `lib/<module>/`. */
export const outputDirectory = path.join(__dirname, "..", "..");

const library = { exports: {} };
process.dlopen(library, path.join(outputDirectory, "lib", "liblfrt.so"));
export const addon = library.exports as Addon;
provide(addon);
