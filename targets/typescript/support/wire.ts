/** Writes and reads messages in pieces, so that a large array is copied only once. */

const WINDOW = 16 * 1024;

/** Gathers small fields in `bytes`, and passes large blocks straight on. */
export class Writer {
  readonly bytes = Buffer.alloc(WINDOW);
  readonly view = new DataView(this.bytes.buffer);
  private used = 0;
  private readonly append: (source: Uint8Array, size: number) => void;

  /** `append` adds the first `size` bytes of `source` to the message. */
  constructor(append: (source: Uint8Array, size: number) => void) {
    this.append = append;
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
      this.append(block, block.length);
    }
  }

  text(text: string): void {
    const size = Buffer.byteLength(text);
    this.count(size);
    if (size <= WINDOW) this.bytes.write(text, this.reserve(size));
    else this.block(Buffer.from(text));
  }

  flush(): void {
    if (this.used > 0) this.append(this.bytes, this.used);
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
  private readonly fetch: (target: Uint8Array, from: number, size: number) => void;
  private readonly decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

  /** `fetch` copies `size` bytes of the message to the start of `target`. */
  constructor(fetch: (target: Uint8Array, from: number, size: number) => void) {
    this.fetch = fetch;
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
      this.end = Math.min(this.start + WINDOW, this.size);
      this.fetch(this.bytes, this.start, this.end - this.start);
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
      this.fetch(block, this.position, size);
    }
    this.position += size;
    return block;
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

  private expect(size: number): void {
    if (size > this.remaining) throw new RangeError("the message ends within its value");
  }
}
