/** The functions that reactions call on `util`. */

import { addon } from "./addon.ts";
import { Tag, TimeValue } from "./time.ts";

const time = TimeValue.fromNanoseconds;

export const util = {
  getCurrentTag(): Tag {
    const tag = addon.currentTag();
    return new Tag(time(tag.time), tag.microstep);
  },
  getStartTag: (): Tag => new Tag(util.getStartTime()),
  /** This federate's first tag, which is after the start if it has joined late. */
  getEffectiveStartTag(): Tag {
    const tag = addon.firstTag();
    return new Tag(time(tag.time), tag.microstep);
  },
  getStartTime: (): TimeValue => time(addon.startTime()),
  getCurrentLogicalTime: (): TimeValue => time(addon.currentTime()),
  getCurrentPhysicalTime: (): TimeValue => time(addon.physicalTime()),
  getElapsedLogicalTime: (): TimeValue => sinceStart(addon.currentTime()),
  getElapsedPhysicalTime: (): TimeValue => sinceStart(addon.physicalTime()),

  /** Ends the program after one more microstep, or at the tag that the federation agrees on. */
  requestStop: (): void => addon.requestStop(),
  requestShutdown: (): void => util.requestStop(),
  /** Makes this federate leave the run after one more microstep. The others go on. */
  leaveFederation: (): void => addon.leave(),
  /** Whether the running reaction has run before, and is being repeated in a recovery. */
  isReplaying: (): boolean => addon.isReplaying(),
  /** Prints the message, and makes the exit status 1 when the program ends. */
  reportError(message = "a reaction reported an error"): void {
    console.error(`error: ${message}`);
    addon.markFailed();
  },
  requestErrorStop(message?: string): void {
    util.reportError(message);
    util.requestStop();
  },
  /** A program succeeds unless it reports an error, so this has nothing to do. */
  success(): void {},
  failure(): never {
    throw new Error("a reaction called `util.failure()`");
  },

  /** Whether the running reaction is past its deadline. */
  checkDeadline: (invokeHandler = false): boolean => addon.checkDeadline(invokeHandler),
  updateDeadline: (deadline: TimeValue): void => addon.updateDeadline(deadline.toNanoseconds()),
  /** How long this federate waits for its inputs under decentralized coordination. */
  getMaxWait: (): TimeValue => time(addon.maxwait()),
  setMaxWait: (maxwait: TimeValue): void => addon.setMaxwait(maxwait.toNanoseconds()),
  getFederationId: (): string => addon.federationId(),
};
export type Util = typeof util;

/** A fast federation runs ahead of its start time, which then counts as no time at all. */
function sinceStart(instant: bigint): TimeValue {
  const elapsed = instant - addon.startTime();
  return time(elapsed > 0n ? elapsed : 0n);
}
