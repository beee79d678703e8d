/** Messages that the `logging` property filters. */

import { format } from "node:util";
import { addon } from "./addon.ts";

/** As the runtime numbers them. */
const RANKS = { fatal: 0, error: 0, warn: 1, info: 2, log: 3, debug: 4 };
type Level = keyof typeof RANKS;
type Logger = Record<Level, (...parts: unknown[]) => void>;

/** By module; `undefined` stands for all. */
const levels = new Map<string | undefined, Level>();

function print(level: Level, module: string | undefined, message: () => string): void {
  const chosen = levels.get(module) ?? levels.get(undefined);
  if (RANKS[level] > (chosen === undefined ? addon.logLevel() : RANKS[chosen])) return;
  const line = `${level}: ${module === undefined ? "" : `${module}: `}${message()}`;
  if (RANKS[level] <= RANKS.warn) console.error(line);
  else console.log(line);
}

function forEachLevel<T>(make: (level: Level) => T): Record<Level, T> {
  const entries = Object.keys(RANKS).map((level) => [level, make(level as Level)]);
  return Object.fromEntries(entries);
}

function getInstance(module?: string): Logger {
  return forEachLevel(
    (level) =>
      (...parts: unknown[]) =>
        print(level, module, () => format(...parts)),
  );
}

export const Log = {
  /** `Log.info(this, () => "text")` builds the text only if it is printed. */
  ...forEachLevel((level) => (self: unknown, message: () => string, module?: string): void => {
    print(level, module, () => message.call(self));
  }),
  LogLevel: {
    FATAL: "fatal",
    ERROR: "error",
    WARN: "warn",
    INFO: "info",
    LOG: "log",
    DEBUG: "debug",
  } as const,
  hr: "=".repeat(80),
  globalLogger: getInstance(),
  getInstance,
  setLevel(level: Level, module?: string): void {
    levels.set(module, level);
  },
};
