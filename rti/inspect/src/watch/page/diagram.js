// The diagram, with rates and lags on it. `hooks.rs` of the diagrams says what it has for us.

import { find, make, write } from "./elements.js";
import { getDiagram } from "./server.js";
import { Viewport } from "./viewport.js";
import { duration, rate } from "./wording.js";

/** @import { Status } from "./server.js" */
/** @typedef {{ element: Element, names: string[] }} Hook */

export class Diagram {
  #sheet = find("#sheet", HTMLElement);
  #viewport;
  /** @type {Record<"ports" | "channels" | "parts", Hook[]>} */
  #hooks = { ports: [], channels: [], parts: [] };
  /** @type {Status | undefined} */
  #status;
  /** @type {Set<string>} */
  #open = new Set();

  /** @param {(ports: string[]) => void} onClick Gets all the ports that a pin stands for. */
  constructor(onClick) {
    this.#viewport = new Viewport(this.#sheet, (target) => {
      const hook = this.#hooks.ports.find((it) => it.element === target);
      if (hook) onClick(hook.names);
    });
    find("#zoom-in", HTMLElement).addEventListener("click", () => this.#viewport.zoom(1.5));
    find("#zoom-out", HTMLElement).addEventListener("click", () => this.#viewport.zoom(1 / 1.5));
    find("#fit", HTMLElement).addEventListener("click", () => this.#viewport.fit());
    const insides = find("#insides input", HTMLInputElement);
    insides.addEventListener("change", () => void this.#load(insides));
    void this.#load(insides);
  }

  /** @param {HTMLInputElement} insides */
  async #load(insides) {
    insides.disabled = true;
    try {
      const picture = await getDiagram(insides.checked);
      this.#viewport.show(picture);
      if (picture.querySelector(".reactor .reactor")) find("#insides", HTMLElement).hidden = false;
      for (const kind of /** @type {const} */ (["ports", "channels", "parts"])) {
        this.#hooks[kind] = Array.from(picture.querySelectorAll(`[data-${kind}]`), (element) => ({
          element,
          names: element.getAttribute(`data-${kind}`)?.split(" ") ?? [],
        }));
      }
      this.markOpen(this.#open);
      if (this.#status) this.update(this.#status);
    } catch (error) {
      const cause = error instanceof Error ? error.message : "";
      this.#sheet.replaceChildren(make("p", `There is no diagram: ${cause}.`));
    }
    insides.disabled = false;
  }

  /** @param {Set<string>} ports */
  markOpen(ports) {
    this.#open = ports;
    for (const { element, names } of this.#hooks.ports) {
      element.classList.toggle(
        "open",
        names.some((name) => ports.has(name)),
      );
    }
  }

  /** @param {string} port */
  reveal(port) {
    const hook = this.#hooks.ports.find(({ names }) => names.includes(port));
    if (hook) this.#viewport.reveal(hook.element);
  }

  /**
   * A bank shows the sum of its rates, and the worst of its members.
   * @param {Status} status
   */
  update(status) {
    this.#status = status;
    const [rates, parts] = [
      new Map(Object.entries(status.rates)),
      new Map(Object.entries(status.parts)),
    ];
    for (const { element, names } of this.#hooks.channels) {
      const known = names.flatMap((channel) => {
        const [from, to] = channel.split(">");
        return rates.get(to) ?? rates.get(from) ?? [];
      });
      write(element, known.length > 0 ? rate(known.reduce((sum, it) => sum + it)) : "");
    }
    for (const { element, names } of this.#hooks.parts) {
      const members = names.flatMap((name) => parts.get(name) ?? []);
      const trouble = members.find((it) => it.trouble)?.trouble;
      const lags = members.flatMap((it) => it.lag ?? []);
      const lag = lags.length > 0 ? `lag ${duration(lags.reduce((a, b) => Math.max(a, b)))}` : "";
      write(element, trouble ?? lag);
      element.classList.toggle("troubled", Boolean(trouble));
    }
  }
}
