/** Messages that the `logging` property filters. */

import { format } from "node:util";
import { addon } from "./addon.ts";

/** As the runtime numbers them. */
const RANKS = { fatal: 0, error: 0, warn: 1, info: 2, log: 3, debug: 4, trace: 5 };
export type Level = keyof typeof RANKS;
const LEVELS = Object.keys(RANKS) as Level[];

interface Logger extends Record<Level, (...parts: unknown[]) => void> {
  level: Level | "silent";
  isLevelEnabled(level: Level): boolean;
}

/** By module; `undefined` stands for all. */
const chosen = new Map<string | undefined, Level | "silent">();

/** Preambles run before the runtime knows the program's level. */
let ofProgram: Level = "info";

export function useLevelOfProgram(): void {
  ofProgram = LEVELS.findLast((level) => RANKS[level] <= addon.logLevel()) ?? "error";
}

function levelOf(module: string | undefined): Level | "silent" {
  return chosen.get(module) ?? chosen.get(undefined) ?? ofProgram;
}

function isEnabled(level: Level, module: string | undefined): boolean {
  const most = levelOf(module);
  return most !== "silent" && RANKS[level] <= RANKS[most];
}

function print(level: Level, module: string | undefined, message: () => string): void {
  if (!isEnabled(level, module)) return;
  const line = `${level}: ${module === undefined ? "" : `${module}: `}${message()}`;
  if (RANKS[level] <= RANKS.warn) console.error(line);
  else console.log(line);
}

function forEachLevel<T>(make: (level: Level) => T): Record<Level, T> {
  return Object.fromEntries(LEVELS.map((level) => [level, make(level)])) as Record<Level, T>;
}

function getInstance(module?: string): Logger {
  return {
    ...forEachLevel(
      (level) =>
        (...parts: unknown[]) =>
          print(level, module, () => format(...parts)),
    ),
    get level() {
      return levelOf(module);
    },
    set level(level) {
      chosen.set(module, level);
    },
    isLevelEnabled: (level) => isEnabled(level, module),
  };
}

/** `Log.info(this, () => "text")` builds the text only if it is printed. */
const lazily = forEachLevel((level) => (self: unknown, message: () => string, module?: string) => {
  print(level, module, () => message.call(self));
});

export const Log = {
  ...lazily,
  /** As upstream, it shows wherever `info` does. */
  log: lazily.info,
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
    chosen.set(module, level);
  },
};
