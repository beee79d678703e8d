/** Runs the program in turns with Node's event loop. */

import { inspect } from "node:util";
import { addon, type Callbacks, outputDirectory } from "./addon.ts";
import * as cells from "./cells.ts";
import { Log, useLevelOfProgram } from "./log.ts";
import { native } from "./objects.ts";
import type { Codec } from "./portable.ts";
import { type Behavior, end, Reactor, type ReactorClass } from "./reactor.ts";
import { Reader, Writer } from "./wire.ts";

/** How long reactions run before timers, promises and IO get their turn. */
const TURN_NANOSECONDS = 1_000_000n;
/** How long work that reactions started may go on after the last tag. */
const GRACE_MILLISECONDS = 2000;

// These are constants of `lf_runtime.h`.
const RUNNABLE = -1;
const WAITING = -2;
const ENCODINGS = ["portable", "native", "proto"] as const;
const NO_MODE = 2 ** 32 - 1;

/** `view` is the executable's index, and the first class is the main reactor's. */
export function run(view: number, name: string, classes: ReactorClass[]): void {
  writeSynchronously();
  failIfWritesDo();
  let finished = false;
  let turnIsDue = false;
  const turn = (): void => {
    turnIsDue = false;
    const status = addon.poll(TURN_NANOSECONDS);
    cells.sweep();
    if (status === RUNNABLE) {
      turnIsDue = true;
      setImmediate(turn);
    } else if (status !== WAITING) {
      finished = true;
      finish(status);
    }
  };
  const wake = (): void => {
    if (!finished && !turnIsDue) turn();
  };

  const layouts = classes.map((it) => ({ ...it, memberCount: it.members.length }));
  const argv = [name, ...process.argv.slice(2)];
  const callbacks = { ...reactorCallbacks(classes), ...codecCallbacks(classes), wake };
  cells.allocate(addon.start(view, outputDirectory, argv, layouts, callbacks));
  turn();
}

function reactorCallbacks(classes: ReactorClass[]): Omit<Callbacks, "encode" | "decode" | "wake"> {
  const reactors: Behavior[] = [];
  return {
    create: ({ parent, child, class: index, bankIndex, cells: firstCells }) =>
      guarded(() => {
        if (reactors.length === 0) useLevelOfProgram();
        const { members, create } = classes[index];
        const given = reactors[parent ?? -1]?.children?.[child]?.(bankIndex) ?? {};
        const self = new Reactor(reactors.length, members, firstCells, bankIndex);
        reactors.push(create.call(self.context, self, given as never));
      }),
    react(reactor, index, body) {
      const reaction = reactors[reactor].reactions?.[index];
      guarded(body === 0 ? reaction?.body : body === 1 ? reaction?.deadline : reaction?.tardy);
    },
    watchdogExpired: (reactor, watchdog) => guarded(reactors[reactor].watchdogs?.[watchdog]),
    resetState: (reactor, mode) =>
      guarded(reactors[reactor].resetState?.[mode === NO_MODE ? "outside" : mode]),
  };
}

function codecCallbacks(classes: ReactorClass[]): Pick<Callbacks, "encode" | "decode"> {
  const writer = new Writer(addon.writeMessage);
  const reader = new Reader(addon.readMessage);
  const codec = (index: number, member: number, encoding: number): Codec => {
    const name = ENCODINGS[encoding];
    const found = name === "native" ? native : classes[index].members[member][name];
    if (found === undefined) throw new TypeError(`its type has no ${name} encoding`);
    return found;
  };
  const reason = (error: unknown): string => (error instanceof Error ? error.message : `${error}`);
  return {
    encode(index, member, encoding) {
      try {
        codec(index, member, encoding).write(writer, cells.read(cells.SCRATCH));
        return undefined;
      } catch (error) {
        return reason(error);
      } finally {
        writer.flush();
      }
    },
    decode(index, member, encoding, size) {
      try {
        reader.begin(size);
        const value = codec(index, member, encoding).read(reader);
        reader.finish();
        cells.write(cells.SCRATCH, value);
        return undefined;
      } catch (error) {
        return reason(error);
      }
    },
  };
}

/** Runs the user's code. An exception ends the program, with the frames that the user wrote. */
function guarded(code: (() => void) | undefined): void {
  try {
    code?.();
  } catch (error) {
    const ours = /^\s+at .*(?:[ (]node:|\/lf\/\w+\.ts:|\/program\.lf\.ts:)/;
    const lines = inspect(error).split("\n");
    const kept = lines.map((line) => (ours.test(line) ? line.match(/ \{$/)?.[0] : `\n${line}`));
    addon.fail(`uncaught ${kept.join("").trim()}`);
  }
}

function finish(status: number): void {
  end();
  if (status !== 0) process.exit(status);
  const giveUp = (): void => {
    const open = [...new Set(process.getActiveResourcesInfo())].join(", ");
    Log.globalLogger.warn(`the program has ended, so this is cut short: ${open}`);
    process.exit();
  };
  setTimeout(giveUp, GRACE_MILLISECONDS).unref();
}

/** Node queues what a full pipe refuses, and an exit would lose that. */
function writeSynchronously(): void {
  for (const stream of [process.stdout, process.stderr]) {
    (stream as { _handle?: { setBlocking?(on: boolean): void } })._handle?.setBlocking?.(true);
  }
}

/** `console` drops what it cannot write, and says nothing. */
function failIfWritesDo(): void {
  const streams = { "standard output": process.stdout, "standard error": process.stderr };
  let hasFailed = false;
  const report = (name: string, error: NodeJS.ErrnoException): void => {
    const message = `cannot write to ${name}: ${error.message}`;
    // As SIGPIPE ends a program in another language.
    if (error.code === "EPIPE") addon.fail(message);
    if (hasFailed) return;
    hasFailed = true;
    console.error(`error: ${message}; output is missing`);
  };
  for (const [name, stream] of Object.entries(streams)) {
    stream.on("error", (error: Error) => report(name, error));
    process.on("exit", () => {
      // The event comes a tick after the write, and an exit does not wait for it.
      if (stream.errored) report(name, stream.errored);
      if (hasFailed) process.exitCode ||= 1;
    });
  }
}
