/**
 * The items of tensors and of large lists stay in the runtime's blocks, where a number names them.
 * What a reaction gets of them is taken back when it ends, so that no collector has to find it.
 */

/** Some bytes of a block. `federates/node` documents these functions. */
export interface Spans {
  lendSpan(size: number): Span;
  spanOf(bytes: Uint8Array): Span;
  useSpan(span: Span): void;
  copySpan(span: Span, target: Uint8Array): void;
  openBuffer(span: Span): ArrayBuffer;
  keepBuffer(span: Span): ArrayBuffer;
  releaseBuffer(buffer: ArrayBuffer): void;
  closeBuffers(): void;
}

export type Span = number;

/** Of no bytes, or of bytes that there was no block for. */
export const NO_SPAN = 0;

// These are limits of `lf_runtime.h`.
export const LEAST_SHARED = 16384;
export const MOST_BYTES = 2 ** 30;

let spans: Spans;
/** A deadline's handler may run within its reaction. */
let depth = 0;
let isInUse = false;
let hasOpened = false;
/** Those of the value that is being set or decoded. */
let gathered: Span[] | undefined;

/** Rises whenever spans are taken back. */
export let round = 0;

export function provide(provider: Spans): void {
  spans = provider;
}

/** For a call that may make, read or show a span. */
export function use(): Spans {
  isInUse = true;
  return spans;
}

export function release(kept: ArrayBuffer): void {
  spans.releaseBuffer(kept);
}

export function open(span: Span): ArrayBuffer {
  hasOpened = true;
  return span === NO_SPAN ? new ArrayBuffer(0) : use().openBuffer(span);
}

/** Whether any typed array could be one that the running reaction has to give back. */
export function hasOpenBuffers(): boolean {
  return hasOpened;
}

export function isInReaction(): boolean {
  return depth > 0;
}

export function beginReaction(): void {
  depth++;
}

export function endReaction(): void {
  depth--;
  settle();
}

/** Takes back all that is in use, unless a reaction is running. */
export function settle(): void {
  if (!isInUse || depth > 0) return;
  isInUse = hasOpened = false;
  gathered = undefined;
  round++;
  spans.closeBuffers();
}

export function gather(span: Span): void {
  (gathered ??= []).push(span);
}

/** What has been gathered since the last call, if anything. */
export function takeGathered(): Span[] | undefined {
  const taken = gathered;
  gathered = undefined;
  return taken;
}
