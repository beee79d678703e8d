// The list of ports, and its search.

import { find, make, write } from "./elements.js";
import { counted } from "./wording.js";

/** @import { Port } from "./server.js" */

/** More would make the page slow, and nobody scrolls through them. */
const MOST_LISTED = 500;

export class PortList {
  #search = find("#search", HTMLInputElement);
  /** @type {Map<string, HTMLElement>} */
  #buttons = new Map();
  /** @type {Set<string>} */
  #open = new Set();
  #ports;
  #onClick;

  /**
   * @param {Port[]} ports
   * @param {(name: string) => void} onClick
   */
  constructor(ports, onClick) {
    this.#ports = ports;
    this.#onClick = onClick;
    this.#search.addEventListener("input", () => this.#list());
    this.#list();
  }

  /** @param {string} port Lists it, with its like in a bank or a multiport. */
  offerLike(port) {
    this.#search.value = withoutIndices(port);
    this.#list();
  }

  /** @param {Set<string>} ports */
  markOpen(ports) {
    this.#open = ports;
    for (const [name, button] of this.#buttons) button.ariaPressed = String(ports.has(name));
  }

  #list() {
    const words = this.#search.value.toLowerCase().split(/\s+/);
    const found = this.#ports.filter(({ name, type }) => {
      const text = `${name} ${withoutIndices(name)} ${type ?? ""}`.toLowerCase();
      return words.every((word) => text.includes(word));
    });
    this.#buttons.clear();
    const items = found.slice(0, MOST_LISTED).map(({ name, type }) => {
      const [item, button] = [make("li"), make("button")];
      button.append(make("span", name), make("span", type ?? "", "type"));
      button.addEventListener("click", () => this.#onClick(name));
      this.#buttons.set(name, button);
      item.append(button);
      return item;
    });
    find("#ports", HTMLElement).replaceChildren(...items);
    const rest = found.length - items.length;
    const more = rest > 0 ? `Search to see ${counted(rest, "more port")}.` : "";
    write(find("#more", HTMLElement), found.length === 0 ? "No port matches." : more);
    this.markOpen(this.#open);
  }
}

/** @type {(name: string) => string} */
const withoutIndices = (name) => name.replaceAll(/\[\d+\]/g, "");
