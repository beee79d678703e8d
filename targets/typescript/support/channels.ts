/** A multiport, channel by channel, at no cost for the channels that are absent. */

import type { Port } from "./reactor.ts";
import type { MultiRead, MultiReadWrite } from "./shapes.ts";

export interface InputChannels<T> extends MultiRead<T> {
  /** Each channel that is present and its value, in order. */
  [Symbol.iterator](): Iterator<[number, T]>;
}

export type OutputChannels<T> = MultiReadWrite<T>;

/** It is good for one call of a body. */
export class Channels<T> implements InputChannels<T>, OutputChannels<T> {
  private port: Port<T> | undefined;

  constructor(port: Port<T>) {
    this.port = port;
  }

  width(): number {
    return this.open().count;
  }

  get(channel: number): T | undefined {
    return this.open().has(channel) ? this.open().get(channel) : undefined;
  }

  set(channel: number, value: T): void {
    const port = this.open();
    if (!port.has(channel)) throw port.noChannel(channel);
    port.set(value, channel);
  }

  values(): (T | undefined)[] {
    return this.open().getAll();
  }

  [Symbol.iterator](): Iterator<[number, T]> {
    const port = this.open();
    const entry = (channel: number): [number, T] => [channel, port.get(channel) as T];
    return port.present().map(entry).values();
  }

  asInput(): InputChannels<T> {
    return this;
  }

  asOutput(): OutputChannels<T> {
    return this;
  }

  close(): void {
    this.port = undefined;
  }

  private open(): Port<T> {
    if (this.port === undefined) throw new Error("`channels` is used after its reaction has ended");
    return this.port;
  }
}
