/** Runs the program in turns with Node's event loop. */

import { inspect } from "node:util";
import { addon, type Callbacks } from "./addon.ts";
import * as cells from "./cells.ts";
import { useLevelOfProgram } from "./log.ts";
import { native } from "./objects.ts";
import type { Codec } from "./portable.ts";
import { host } from "./process.ts";
import { type Behavior, end, Reactor, type ReactorClass } from "./reactor.ts";
import { sketch } from "./sketch.ts";
import * as spans from "./spans.ts";
import { Reader, Writer } from "./wire.ts";

/** How long reactions run before timers, promises and IO get their turn. */
const TURN_NANOSECONDS = 1_000_000n;

// These are constants of `lf_runtime.h`.
const RUNNABLE = -1;
const WAITING = -2;
const ENCODINGS = ["portable", "native", "proto"] as const;
const SKETCH = 4;
const NO_MODE = 2 ** 32 - 1;

/** Has the federate of this thread take its next turn soon. */
export let goOn: () => void;

/** `module` is the module's index, and the first class is the main reactor's. */
export function run(module: number, name: string, classes: ReactorClass[]): void {
  host(module, name, (position, finish) => {
    let finished = false;
    let turnIsDue = false;
    const turn = (): void => {
      turnIsDue = false;
      const status = addon.drive(TURN_NANOSECONDS);
      cells.sweep();
      if (status === RUNNABLE) {
        goOn();
      } else if (status !== WAITING) {
        finished = true;
        end();
        finish();
      }
    };
    const wake = (): void => {
      if (!finished && !turnIsDue) turn();
    };

    goOn = () => {
      turnIsDue = true;
      setImmediate(turn);
    };

    const layouts = classes.map((it) => ({ ...it, memberCount: it.members.length }));
    const callbacks = { ...reactorCallbacks(classes), ...codecCallbacks(classes), wake };
    cells.allocate(addon.attach(position, module, layouts, callbacks));
    turn();
  });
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
      asReaction(body === 0 ? reaction?.body : body === 1 ? reaction?.deadline : reaction?.tardy);
    },
    watchdogExpired: (reactor, watchdog) => asReaction(reactors[reactor].watchdogs?.[watchdog]),
    resetState: (reactor, mode) =>
      guarded(reactors[reactor].resetState?.[mode === NO_MODE ? "outside" : mode]),
    saveState(reactor) {
      const { saver } = reactors[reactor];
      if (saver === undefined) return Buffer.alloc(0);
      try {
        return runHook(saver.before) ?? saver.save();
      } catch (error) {
        return reason(error);
      }
    },
    restoreState(reactor, bytes) {
      const { saver } = reactors[reactor];
      if (saver === undefined) return bytes.length > 0 ? "it has no state to restore" : undefined;
      try {
        saver.restore(bytes);
      } catch (error) {
        return reason(error);
      }
      return runHook(saver.after);
    },
  };
}

function codecCallbacks(classes: ReactorClass[]): Pick<Callbacks, "encode" | "decode"> {
  const writer = new Writer(addon);
  const reader = new Reader(addon);
  const codec = (index: number, member: number, encoding: number): Codec => {
    const name = ENCODINGS[encoding];
    const found = classes[index].members[member][name] ?? (name === "native" ? native : undefined);
    if (found === undefined) throw new TypeError(`its type has no ${name} encoding`);
    return found;
  };
  return {
    encode(index, member, encoding) {
      try {
        const encoder = encoding === SKETCH ? sketch : codec(index, member, encoding);
        encoder.write(writer, cells.read(cells.SCRATCH));
        return undefined;
      } catch (error) {
        return reason(error);
      } finally {
        writer.flush();
        spans.settle();
      }
    },
    decode(index, member, encoding, size) {
      try {
        reader.begin(size);
        // Encoding, or a message that was refused, may have left some.
        spans.takeGathered();
        const value = codec(index, member, encoding).read(reader);
        reader.finish();
        cells.write(cells.SCRATCH, value, spans.takeGathered());
        return undefined;
      } catch (error) {
        return reason(error);
      } finally {
        spans.settle();
      }
    },
  };
}

function asReaction(code: (() => void) | undefined): void {
  spans.beginReaction();
  guarded(code);
  spans.endReaction();
}

/** Runs the user's code. An exception fails the federate. */
function guarded(code: (() => void) | undefined): void {
  try {
    code?.();
  } catch (error) {
    addon.fail(uncaught(error));
  }
}

/** Returns the reason for failing, if it does. */
function runHook(hook: (() => void) | undefined): string | undefined {
  try {
    hook?.();
    return undefined;
  } catch (error) {
    return uncaught(error);
  } finally {
    spans.settle();
  }
}

function reason(error: unknown): string {
  return error instanceof Error ? error.message : `${error}`;
}

/** An exception, with the frames that the user wrote. */
export function uncaught(error: unknown): string {
  const ours = /^\s+at .*(?:[ (]node:|\/lf\/\w+\.ts:|\/program\.lf\.ts:)/;
  const lines = inspect(error).split("\n");
  const kept = lines.map((line) => (ours.test(line) ? line.match(/ \{$/)?.[0] : `\n${line}`));
  return `uncaught ${kept.join("").trim()}`;
}
