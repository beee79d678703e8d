/** Writes and reads messages in pieces, so that a large array is copied only once. */

import { NO_SPAN, type Span, use as useSpans } from "./spans.ts";

const WINDOW = 16 * 1024;

export interface Sink {
  /** Adds the first `size` bytes of `source` to the message. */
  writeMessage(source: Uint8Array, size: number): void;
  writeSpan(span: Span): void;
}

/** A message is in parts, and no field lies across two. */
export interface Source {
  /** Copies bytes until `target` is full or their part ends, and returns how many. */
  readMessage(target: Uint8Array, from: number): number;
  readSpan(from: number, size: number, itemSize: number): Span;
}

/** A message of one part. */
export function sourceOf(message: Buffer): Source {
  return {
    readMessage: (target, from) => message.copy(target, 0, from),
    readSpan: (from, size) => useSpans().spanOf(message.subarray(from, from + size)),
  };
}

/** Gathers small fields in `bytes`, and passes large blocks straight on. */
export class Writer {
  readonly bytes = Buffer.alloc(WINDOW);
  readonly view = new DataView(this.bytes.buffer);
  private used = 0;
  private readonly sink: Sink;

  constructor(sink: Sink) {
    this.sink = sink;
  }

  /** The offset in `bytes` at which to put a small field. */
  reserve(size: number): number {
    if (this.used + size > WINDOW) this.flush();
    this.used += size;
    return this.used - size;
  }

  count(count: number): void {
    const offset = this.reserve(8);
    this.view.setUint32(offset, count, true);
    this.view.setUint32(offset + 4, count / 2 ** 32, true);
  }

  block(block: Uint8Array): void {
    if (block.length <= WINDOW) {
      this.bytes.set(block, this.reserve(block.length));
    } else {
      this.flush();
      this.sink.writeMessage(block, block.length);
    }
  }

  span(span: Span): void {
    this.flush();
    this.sink.writeSpan(span);
  }

  text(text: string): void {
    const size = Buffer.byteLength(text);
    this.count(size);
    if (size <= WINDOW) this.bytes.write(text, this.reserve(size));
    else this.block(Buffer.from(text));
  }

  flush(): void {
    if (this.used > 0) this.sink.writeMessage(this.bytes, this.used);
    this.used = 0;
  }
}

/** Keeps the part of a message from `start` to `end` in `bytes`. */
export class Reader {
  readonly bytes = Buffer.alloc(WINDOW);
  readonly view = new DataView(this.bytes.buffer);
  private size = 0;
  private position = 0;
  private start = 0;
  private end = 0;
  private readonly source: Source;
  private readonly decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

  constructor(source: Source) {
    this.source = source;
  }

  begin(size: number): void {
    this.size = size;
    this.position = this.start = this.end = 0;
  }

  get remaining(): number {
    return this.size - this.position;
  }

  /** The offset in `bytes` of a small field. */
  take(size: number): number {
    this.expect(size);
    if (this.position + size > this.end) {
      this.start = this.position;
      this.end = this.start + this.fetch(this.bytes, size);
    }
    this.position += size;
    return this.position - size - this.start;
  }

  /** A count of items, checked before anything is allocated for them. */
  count(itemSize: number): number {
    const offset = this.take(8);
    const count =
      this.view.getUint32(offset, true) + this.view.getUint32(offset + 4, true) * 2 ** 32;
    this.expect(count * itemSize);
    return count;
  }

  /** The next bytes, in memory of their own. */
  block(size: number): Buffer<ArrayBuffer> {
    this.expect(size);
    const block = Buffer.allocUnsafeSlow(size);
    if (this.position + size <= this.end) {
      this.bytes.copy(block, 0, this.position - this.start, this.position - this.start + size);
    } else {
      this.fetch(block, size);
    }
    this.position += size;
    return block;
  }

  /** The next bytes, where they are if they can stay there. If there is no span, none are read. */
  span(size: number, itemSize: number): Span {
    this.expect(size);
    useSpans();
    const span = this.source.readSpan(this.position, size, itemSize);
    if (span !== NO_SPAN) this.position += size;
    return span;
  }

  text(): string {
    const size = this.count(1);
    const offset = size <= WINDOW ? this.take(size) : undefined;
    const bytes =
      offset === undefined ? this.block(size) : this.bytes.subarray(offset, offset + size);
    try {
      return this.decoder.decode(bytes);
    } catch (cause) {
      throw cause instanceof TypeError ? new TypeError("the string is not valid UTF-8") : cause;
    }
  }

  finish(): void {
    if (this.remaining > 0) throw new RangeError("the message is longer than its value");
  }

  /** Returns how many bytes it has copied, which is at least `size`. */
  private fetch(target: Uint8Array, size: number): number {
    const fetched = size === 0 ? 0 : this.source.readMessage(target, this.position);
    this.expect(size, fetched);
    return fetched;
  }

  private expect(size: number, available = this.remaining): void {
    if (size > available) throw new RangeError("the message ends within its value");
  }
}
