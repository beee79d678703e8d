/** Reads the values that the command line gives to the main reactor's parameters. */

import { addon, type Argument } from "./addon.ts";
import type { Codec } from "./portable.ts";
import { settle } from "./spans.ts";
import { Reader, sourceOf } from "./wire.ts";

/** A type that is not portable is read as JSON, and no type at all as JSON or else as text. */
type Reading = Codec | "json" | "text" | "any";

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

/** A parameter of the main reactor, if the command line sets it. */
export function flag<T>(parameter: number, name: string, reading: Reading): T | undefined {
  const argument = addon.mainArgument(parameter);
  try {
    return argument === null ? undefined : (read(argument, reading) as T);
  } catch (error) {
    addon.fail(`--${name}: ${error}`);
    throw error;
  }
}
