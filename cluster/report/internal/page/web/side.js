// One cluster on the live page: its figures, its stage and its events.
import {h, prose, redraw, setText, sign, styled} from "./dom.js";
import {clamp} from "./format.js";
import {Log} from "./log.js";
import {tiles} from "./sections.js";
import {Stage} from "./stage.js";

const frameTime = 200; // milliseconds, as on the server
const markedFrames = 6; // for how long an event stays marked on the stage
const leastDrag = 10; // pixels

const symbols = ["● an insert", "○ a query", "↓ a migration", "▾ a split", "a block is a chunk, as wide as its data"];

export class Side {
  #stage = new Stage();
  #log = new Log(this.#stage);
  #title = h("h2");
  #clock = h("span.quiet.clock");
  #tiles = h(".figures");
  #remarks = h(".remarks");
  #balancer = h("p.quiet.balancer");
  element = h(
    "section.side",
    h("header", this.#title, this.#clock),
    this.#tiles,
    this.#stage.element,
    h(
      "p.quiet.symbols",
      symbols.map((symbol) => h("span", symbol)),
    ),
    this.#remarks,
    h(".story", h("h3", "What has happened, and why"), this.#balancer, this.#log.element),
  );
  #seen = null; // the serial of the latest event
  #marked = new Map(); // frames left, by serial

  // drawn(shard, from, to) is called when a range has been dragged out along a lane.
  constructor(drawn) {
    this.#letDrag(drawn);
  }

  show(side, paused) {
    const {scene, query} = side;
    const [frame] = scene.frames;
    const events = frame.events ?? [];
    redraw(this.#title, [side.namespace, side.key], () => [
      side.namespace,
      h("span.quiet", " sharded on "),
      h("code", side.key),
    ]);
    setText(this.#clock, `${side.clock} of simulated time`);
    redraw(this.#tiles, side.tiles, tiles);
    this.#stage.show(scene, frame, this.#toMark(events, paused), query?.lanes);
    this.#stage.send(frame, frameTime);
    redraw(this.#remarks, [query, side.last, side.refused], () => [
      query && h("p.route", sign(query.tone), query.route, " ", h("code", query.text)),
      side.last && h("p.last", prose(side.last)),
      side.refused && h("p.refused", sign("bad"), prose(side.refused)),
    ]);
    setText(this.#balancer, side.balancer);
    if (this.#log.busy) this.#log.follow(events);
    else this.#log.show(events.toReversed());
  }

  // New events stay marked for a few frames or, while the cluster is paused, until there are newer ones.
  #toMark(events, paused) {
    const fresh = this.#seen === null ? [] : events.filter((event) => event.serial > this.#seen);
    this.#seen = events.at(-1)?.serial ?? 0;
    for (const [serial, left] of this.#marked) {
      if (paused ? fresh.length > 0 : left === 1) this.#marked.delete(serial);
      else if (!paused) this.#marked.set(serial, left - 1);
    }
    for (const event of fresh) this.#marked.set(event.serial, markedFrames);
    return events.filter((event) => this.#marked.has(event.serial));
  }

  #letDrag(drawn) {
    const {field} = this.#stage;
    const sweep = field.appendChild(h(".sweep.placed", {hidden: true}));
    let start = null;
    const tickAt = (ticks, event) => {
      const box = field.getBoundingClientRect();
      const at = (event.clientX - box.left) / box.width;
      return ticks.reduce((best, tick) => (Math.abs(tick.at - at) < Math.abs(best.at - at) ? tick : best));
    };
    const range = (event) =>
      [start.tick, tickAt(start.ticks, event)].sort((a, b) => start.ticks.indexOf(a) - start.ticks.indexOf(b));
    const stop = () => {
      start = null;
      sweep.hidden = true;
    };
    field.addEventListener("pointerdown", (event) => {
      const {lanes, ticks} = this.#stage.scene;
      const box = field.getBoundingClientRect();
      const lane = clamp(Math.floor(((event.clientY - box.top) / box.height) * lanes.length), 0, lanes.length - 1);
      if (event.button === 0)
        start = {x: event.clientX, lane, shard: lanes[lane].name, ticks, tick: tickAt(ticks, event)};
    });
    field.addEventListener("pointermove", (event) => {
      if (!event.buttons) stop();
      if (!start || Math.abs(event.clientX - start.x) < leastDrag) return;
      field.setPointerCapture(event.pointerId);
      const [from, to] = range(event);
      styled(sweep, {"--left": from.at, "--right": to.at, "--lane": start.lane}).hidden = false;
    });
    field.addEventListener("pointerup", (event) => {
      if (!sweep.hidden) drawn(start.shard, ...range(event).map((tick) => tick.key));
      stop();
    });
    field.addEventListener("pointercancel", stop);
  }
}
