// What the page asks of the server. `answers.rs` has the other side. Times are in nanoseconds.

/** @typedef {{ name: string, type: string | null }} Port */
/**
 * @typedef {object} Program
 * @property {string} name
 * @property {[number, number] | null} span Of a recording.
 * @property {Port[]} ports
 */
/** @typedef {{ trouble: string | null, lag: number | null }} Part */
/**
 * @typedef {object} Status
 * @property {number | null} time
 * @property {boolean} hasEnded
 * @property {string | null} notice
 * @property {Record<string, Part>} parts
 * @property {Record<string, number>} rates By port.
 */
/** @typedef {(number | null)[]} Row A place on the x axis, and a number for each series. */
/** @typedef {{ names: string[], rows: Row[] }} Table */
/** @typedef {Table & { tap: number, first: number }} Plot */
/** @typedef {{ width: number, height: number, pixel: string }} Shape */
/**
 * @typedef {object} Shown
 * @property {number} time
 * @property {number} microstep
 * @property {string} text
 * @property {[string, number | null][]} numbers
 * @property {Table} curves
 * @property {Shape | null} image
 */
/**
 * @typedef {object} Reading
 * @property {Shown | null} value It is left out if the page has it already.
 * @property {string | null} version Tells one value from another. `null` if there is none.
 * @property {number} count
 * @property {number} missed
 * @property {string | null} note
 */

/** What the server has refused, as opposed to no answer at all. */
export class Refusal extends Error {}

/**
 * @param {string} path
 * @param {Record<string, string | number>} query
 */
async function request(path, query) {
  const pairs = Object.entries(query).map(([name, value]) => [name, String(value)]);
  const response = await fetch(`${path}?${new URLSearchParams(pairs)}`);
  if (!response.ok) throw new Refusal(await response.text());
  return response;
}

/** @returns {Promise<Program>} */
export const getProgram = async () => (await request("program", {})).json();

/** @type {(at: number) => Promise<Status>} */
export const getStatus = async (at) => (await request("status", { at })).json();

/** @type {(port: number, query: Record<string, number>) => Promise<Plot>} */
export const getPlot = async (port, query) => (await request("plot", { port, ...query })).json();

/**
 * @param {number} port
 * @param {number} at
 * @param {string} known The version that the page has.
 * @returns {Promise<[Reading, ArrayBuffer]>} With the pixels, if it is an image.
 */
export async function getValue(port, at, known) {
  const body = await (await request("value", { port, at, known })).arrayBuffer();
  const end = new Uint8Array(body).indexOf(10);
  return [JSON.parse(new TextDecoder().decode(body.slice(0, end))), body.slice(end + 1)];
}

/**
 * The page's policy forbids making elements of a string, so the browser parses this one itself.
 * @param {boolean} showsInsides
 * @returns {Promise<SVGSVGElement>}
 */
export function getDiagram(showsInsides) {
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    call.addEventListener("loadend", () => {
      const root = call.responseXML?.documentElement;
      if (root instanceof SVGSVGElement) resolve(root);
      else reject(new Refusal(call.responseText || "the server does not answer"));
    });
    call.open("GET", `diagram?insides=${Number(showsInsides)}`);
    call.send();
  });
}

/**
 * Each step starts only after the last has ended, so nothing piles up for a slow page.
 * @param {number} pause In milliseconds.
 * @param {() => Promise<boolean>} step Says whether to go on.
 */
export async function repeat(pause, step) {
  while (await step()) await new Promise((resolve) => setTimeout(resolve, pause));
}
