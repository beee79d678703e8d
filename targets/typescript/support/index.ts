/** What generated code imports. */

import "./api.ts";

export * from "./builtins.ts";
export { awaiting } from "./awaiting.ts";
export { canonical } from "./canonical.ts";
export { Channels } from "./channels.ts";
export { f16 as half } from "./half.ts";
export { tensor, typed } from "./items.ts";
export { constant, copy, type NotData, proto } from "./objects.ts";
export * from "./portable.ts";
export { type ReactorClass, withMembers } from "./reactor.ts";
export { run } from "./run.ts";
export { saver } from "./saving.ts";
export { type Received, Tensor } from "./tensor.ts";
export { TimeValue } from "./time.ts";
export { util } from "./util.ts";

/** Compiles only if there is no such name. */
export type CannotCross<Names extends never> = Names;

/** Compiles only if an output of type `From` may feed an input of type `To`. */
export type Connection<From extends To, To> = [From, To];
