/** Reads the values that the command line gives to parameters, and those that the runtime computes. */

import { addon, type Argument } from "./addon.ts";
import type { Codec } from "./portable.ts";
import { settle } from "./spans.ts";
import { Reader, sourceOf } from "./wire.ts";

/** A type that is not portable is read as JSON, and no type at all as JSON or else as text. */
export type Reading = Codec | "json" | "text" | "any";

function read({ text, bytes }: Argument, reading: Reading): unknown {
  if (typeof reading !== "string") {
    const reader = new Reader(sourceOf(bytes));
    reader.begin(bytes.length);
    const held = reading.read(reader);
    const value = reading.copy === undefined ? held : reading.copy(held, "writer");
    settle();
    return value;
  }
  try {
    return reading === "text" ? text : JSON.parse(text);
  } catch (error) {
    if (reading === "any") return text;
    throw error;
  }
}

/** The value that takes the place of a parameter's own, if there is one. */
export function flag<T>(reactor: number, parameter: number, reading: Reading): T | undefined {
  const argument = addon.argument(reactor, parameter);
  try {
    return argument === null ? undefined : (read(argument, reading) as T);
  } catch (error) {
    addon.fail(`${argument?.flag}: ${error}`);
    throw error;
  }
}
