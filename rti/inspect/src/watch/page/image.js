// Paints the pixels of a tensor.

/** @import { Shape } from "./server.js" */

/**
 * Depths and other wide numbers go from black at the least to white at the most.
 * @param {HTMLCanvasElement} canvas
 * @param {Shape} shape
 * @param {ArrayBuffer} data
 */
export function paint(canvas, { width, height, pixel }, data) {
  const image = new ImageData(width, height);
  const out = image.data;
  const bytes =
    pixel === "Gray16"
      ? stretched(new Uint16Array(data))
      : pixel === "Float32"
        ? stretched(new Float32Array(data))
        : new Uint8Array(data);
  const channels = bytes.length / (width * height);
  const step = channels === 1 ? 0 : 1;
  for (let from = 0, to = 0; to < out.length; from += channels, to += 4) {
    out[to] = bytes[from];
    out[to + 1] = bytes[from + step];
    out[to + 2] = bytes[from + 2 * step];
    out[to + 3] = channels === 4 ? bytes[from + 3] : 255;
  }
  Object.assign(canvas, { width, height });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
}

/** @param {Uint16Array | Float32Array} values */
function stretched(values) {
  let [least, most] = [Infinity, -Infinity];
  for (const value of values) {
    if (!Number.isFinite(value)) continue;
    least = Math.min(least, value);
    most = Math.max(most, value);
  }
  const [bytes, scale] = [new Uint8ClampedArray(values.length), 255 / (most - least || 1)];
  for (let at = 0; at < values.length; at++) bytes[at] = (values[at] - least) * scale;
  return bytes;
}
