/** Reactions that `await`. Each holds its tag until it is done, while Node's event loop runs. */

import { AsyncLocalStorage } from "node:async_hooks";
import { addon } from "./addon.ts";
import { goOn, uncaught } from "./run.ts";
import * as spans from "./spans.ts";

/** One run of a body. Its code reports its end itself, since a promise would tell of that too late. */
export interface Turn {
  fail(error: unknown): void;
  end(): void;
}

/** The calls whose meaning depends on whether a reaction makes them, or another callback. */
const OF_REACTIONS = [
  "schedule",
  "physicalTime",
  "requestStop",
  "leave",
  "checkDeadline",
  "updateDeadline",
  "age",
  "fail",
] as const;

/** Tells the code that comes of a body from all other. Promises cost more once it exists. */
let origins: AsyncLocalStorage<Turn> | undefined;
/** The one that has returned and is not done, unless one of its calls is under way. */
let waiting: Turn | undefined;

function asWaiting<T>(turn: Turn, call: () => T): T {
  waiting = undefined;
  addon.actAsAwaiting(true);
  try {
    return call();
  } finally {
    addon.actAsAwaiting(false);
    waiting = turn;
  }
}

function trackOrigins(): AsyncLocalStorage<Turn> {
  const storage = new AsyncLocalStorage<Turn>();
  const calls = addon as unknown as Record<string, (...given: unknown[]) => unknown>;
  for (const name of OF_REACTIONS) {
    const call = calls[name];
    calls[name] = (...given) =>
      waiting !== undefined && storage.getStore() === waiting
        ? asWaiting(waiting, () => call(...given))
        : call(...given);
  }
  return storage;
}

/** Makes a reaction's body of an async function. */
export function awaiting(body: (turn: Turn) => Promise<void>): () => void {
  return () => {
    let isDone = false;
    const turn: Turn = {
      fail: (error) => addon.fail(uncaught(error)),
      end() {
        isDone = true;
        if (waiting !== turn) return;
        waiting = undefined;
        spans.endReaction();
        addon.endAwaiting();
        goOn();
      },
    };
    origins ??= trackOrigins();
    void origins.run(turn, body, turn);
    if (isDone) return;
    waiting = turn;
    // What it has received must outlast the call that is about to return.
    spans.beginReaction();
    addon.beginAwaiting();
  };
}
