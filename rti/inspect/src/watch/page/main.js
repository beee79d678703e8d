// Puts the page together.

import { Diagram } from "./diagram.js";
import { find, write } from "./elements.js";
import { Panel } from "./panel.js";
import { PortList } from "./ports.js";
import { getProgram, getStatus, repeat } from "./server.js";
import { Timeline } from "./timeline.js";
import { instant } from "./wording.js";

const STATUS_PAUSE_MS = 300;

const program = await getProgram();
const indices = new Map(program.ports.map(({ name }, index) => [name, index]));
/** @type {Map<string, Panel>} */
const panels = new Map();
const timeline = new Timeline(program.span);
const list = new PortList(program.ports, (name) => {
  toggle(name);
  if (panels.has(name)) diagram.reveal(name);
});
const diagram = new Diagram((names) => {
  if (names.length > 1) list.offerLike(names[0]);
  toggle(names.find((name) => panels.has(name)) ?? names[0]);
});

/** @param {string} name Opens or closes its panel. */
function toggle(name) {
  const index = indices.get(name);
  panels.get(name)?.close();
  if (!panels.delete(name) && index !== undefined) {
    panels.set(name, new Panel(index, program.ports[index], timeline, () => toggle(name)));
  }
  const open = new Set(panels.keys());
  list.markOpen(open);
  diagram.markOpen(open);
  // A reload keeps them.
  history.replaceState(null, "", `#${[...open].join(",")}`);
}

/** @type {(state: string, notice: string | null) => void} */
function announce(state, notice) {
  const [badge, banner] = [find("#state", HTMLElement), find("#notice", HTMLElement)];
  write(badge, state);
  badge.classList.toggle("live", state === "live");
  write(banner, notice ?? "");
  banner.hidden = !notice;
}

document.title = `${program.name} · lfc-multi watch`;
write(find("#name", HTMLElement), program.name);
new Set(location.hash.slice(1).split(",")).forEach(toggle);

void repeat(STATUS_PAUSE_MS, async () => {
  const status = await getStatus(timeline.now).catch(() => undefined);
  if (status) {
    announce(program.span ? "recording" : status.hasEnded ? "ended" : "live", status.notice);
    if (status.time !== null) write(find("#time", HTMLElement), instant(status.time));
  } else {
    announce("not connected", "lfc-multi watch does not answer. This is what it last said.");
  }
  diagram.update(status ?? { time: null, hasEnded: true, notice: null, parts: {}, rates: {} });
  return true;
});
