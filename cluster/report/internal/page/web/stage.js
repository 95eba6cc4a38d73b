// The stage draws one frame of a scene: the router's table along the top, a lane for each shard with its chunks,
// and each shard's share of the inserts and the data. What moved or split is drawn from the events alone.
import {calm, colourOf, h, prose, reconcile, redraw, setText, styled, svg} from "./dom.js";
import {bytes, count, percent, sum} from "./format.js";
import {Flow} from "./flow.js";
import {exploreParts, refreshTip, tip} from "./tip.js";

const roomyLanes = 12; // up to this, each lane is tall enough for text
const glidingChunks = 120; // up to this, chunks glide to their new widths
const flagNames = ["", "jumbo", "too big"];
const flagMeanings = [
  "",
  "Jumbo: the balancer tried to move it, and could not split it.",
  "It holds a key value too big to move.",
];

export class Stage {
  #zones = h(".zones");
  #table = svg("svg", {class: "table", viewBox: "0 0 1 1", preserveAspectRatio: "none"});
  #names = h(".names");
  #tracks = h(".tracks");
  #chunks = h(".chunks");
  #marks = h(".marks");
  #notes = h(".notes");
  #highlight = h(".highlight", {hidden: true});
  #axis = h(".axis");
  #causes = h(".causes");
  #gauges = h(".gauges");
  #flow = new Flow(() => this.#measure());
  #router = tip(h(".router", h("b", "router")), () => [
    "The router (mongos)",
    "It looks up each document's shard key in the routing table beside it.",
  ]);
  #width = 1; // of the lanes, in pixels
  #rail = h(".rail");
  // The lanes, on which the live page lets a zone be drawn.
  field = h(".field", this.#tracks, this.#chunks, this.#notes, this.#marks, this.#highlight);
  element = h(
    ".stage",
    h(
      ".board",
      this.#router,
      h(".routing", this.#zones, this.#rail, this.#table),
      this.#names,
      this.field,
      h(".foot", this.#axis, this.#causes),
      h(".legend", h("span.of-inserts", "inserts"), h("span", "data")),
      this.#gauges,
      this.#flow.element,
    ),
  );
  scene;

  constructor() {
    exploreParts(this.field, "Chunks in key order, with a lane for each shard");
    exploreParts(this.#gauges, "Each shard's inserts and data");
    exploreParts(this.#names, "The shards");
    // Measuring for each frame would make the browser lay the page out twice.
    new ResizeObserver(([{contentRect}]) => {
      this.#width = contentRect.width;
      this.#flow.resized();
      if (this.scene) this.#drawAxis();
    }).observe(this.field);
  }

  // show draws a frame, and marks events on it. Lit lists the lanes that a query reaches, if there is one.
  show(scene, frame, events, lit) {
    this.scene = scene;
    const lanes = scene.lanes.length;
    if (this.#zones.hasChildNodes() !== Boolean(scene.zones)) this.#flow.resized(); // their row comes or goes
    const pitch = lanes <= roomyLanes ? Math.min(46, Math.floor(400 / lanes)) : Math.max(4, Math.floor(400 / lanes));
    styled(this.element, {"--pitch": `${pitch}px`, "--lanes": lanes});
    this.element.classList.toggle("dense", lanes > roomyLanes);
    this.element.classList.toggle("gliding", frame.blocks.length <= 4 * glidingChunks);
    this.element.classList.toggle("no-inserts", !scene.frames.some((f) => f.inserts));
    this.element.classList.toggle("queried", Boolean(lit));
    const blocks = blocksOf(scene, frame);
    this.#drawLanes(pitch, lit ?? []);
    this.#drawTable(blocks, frame.sampled);
    this.#drawChunks(blocks, lit ?? []);
    this.#drawNotes(frame);
    this.#drawMarks([...events, ...(frame.moving ?? [])]);
    this.#drawGauges(frame);
    this.#drawAxis();
    refreshTip();
  }

  // send animates a frame's operations over so many milliseconds.
  send(frame, over) {
    this.#flow.send(frame, this.scene.lanes, over);
  }

  // highlight picks out an event's chunk, or else its shard. Null picks out nothing.
  highlight(event) {
    const lane = event && (event.to >= 0 && event.tone !== "bad" ? event.to : event.lane);
    this.#highlight.hidden = !event || (lane < 0 && !event.span);
    if (this.#highlight.hidden) return;
    styled(this.#highlight, {
      "--left": 0,
      "--right": 1,
      "--lane": Math.max(lane, 0),
      "--tall": lane < 0 ? "var(--lanes)" : 1,
    });
    if (event.span) this.#place(this.#highlight, event.span);
  }

  #place(element, span) {
    const {bounds} = this.scene;
    return styled(element, {"--left": visible(bounds[span.from].at), "--right": visible(bounds[span.to].at)});
  }

  #drawLanes(pitch, lit) {
    const {lanes, zones = []} = this.scene;
    const every = pitch >= 14 ? 1 : pitch >= 7 ? 5 : 10;
    redraw(this.#names, [lanes, lit], () =>
      lanes.map((lane, i) => {
        const name = h(
          ".name",
          i % every === 0 && h("b", lane.name),
          h(
            ".members",
            lane.members?.map((state) => h(`i.${state}`)),
            h("small", troubleOf(lane)),
          ),
        );
        name.classList.toggle("lit", lit.includes(i));
        return tip(styled(name, {"--colour": colourOf(lane)}), () => describeLane(lane));
      }),
    );
    redraw(this.#tracks, [lanes, lit], () =>
      lanes.map((lane, i) => h(`.track.${lit.includes(i) ? "lit" : ""}.${isDown(lane) ? "down" : ""}`)),
    );
    reconcile(
      this.#zones,
      zones,
      (zone) => zone.name,
      (zone) => h(".zone.placed", zone.name),
      (element, zone) => {
        const range = rangeText(this.scene, zone);
        tip(this.#place(element, zone), () => [`Zone ${zone.name}`, range]);
      },
    );
  }

  // Where chunks are sampled, each fills the table up to the next.
  #drawTable(blocks, sampled) {
    const paths = new Map();
    for (const [i, block] of blocks.entries()) {
      const colour = colourOf(this.scene.lanes[block.lane]);
      const right = sampled ? (blocks[i + 1]?.left ?? 1) : block.right;
      paths.set(colour, `${paths.get(colour) ?? ""}M${block.left} 0H${right}V1H${block.left}z`);
    }
    this.#table.replaceChildren(...[...paths].map(([colour, d]) => styled(svg("path", {d}), {fill: colour})));
  }

  #drawChunks(blocks, lit) {
    const {scene} = this;
    // A chunk that has changed lanes is a new element, so that only an event can make one seem to move.
    const identity = (block, i) =>
      blocks.length > glidingChunks ? i : `${block.lane} ${scene.bounds[block.from].key}`;
    reconcile(
      this.#chunks,
      blocks,
      identity,
      () => h(".chunk.placed"),
      (element, block) => {
        const lane = scene.lanes[block.lane];
        const size = scene.bounds[block.to].below - (scene.bounds[block.from].below ?? 0) || 0;
        const flag = flagNames[block.flags];
        styled(this.#place(element, block), {"--lane": block.lane, "--colour": colourOf(lane)});
        element.classList.toggle("flagged", Boolean(flag));
        element.classList.toggle("lit", lit.includes(block.lane));
        element.classList.toggle("down", isDown(lane));
        const roomy = scene.lanes.length <= roomyLanes && block.right - block.left > 0.04;
        const label = roomy && (flag || (scene.holds === "holds" && bytes(size)));
        redraw(element, label, () => label && h("span.label", h("span", label)));
        tip(element, () =>
          block.from === block.to
            ? [
                `A chunk on ${lane.name}`,
                `It is too narrow to draw to scale, and lies near ${scene.bounds[block.from].key}.`,
              ]
            : [
                `A chunk on ${lane.name}`,
                rangeText(scene, block),
                scene.holds && `Its range ${scene.holds} ${bytes(size)}.`,
                flagMeanings[block.flags],
              ],
        );
      },
    );
  }

  #drawNotes(frame) {
    const {written: [low, high] = [0, 1], causes = []} = frame;
    const veil = (left, right) =>
      right - left > 0.02 &&
      styled(h(".veil.placed", h("span.label", h("span", "to come"))), {"--left": left, "--right": right});
    redraw(this.#notes, [low, high, causes.map((cause) => [cause, this.scene.bounds[cause.from].at])], () => [
      veil(0, low),
      veil(high, 1),
      causes.map((cause) => styled(this.#place(h(".culprit.placed"), cause), {"--lane": cause.lane})),
    ]);
    reconcile(
      this.#causes,
      causes,
      (_, i) => i,
      () => h(".cause", h("i"), h("p")),
      (element, cause) => {
        const left = Math.max(this.scene.bounds[cause.from].at, low);
        const right = Math.min(this.scene.bounds[cause.to].at, high);
        styled(element, {"--at": (left + Math.max(left, right)) / 2, "--lane": cause.lane});
        redraw(element.lastChild, cause.text, prose);
      },
    );
  }

  #drawMarks(events) {
    const drawn = events.filter((event) => event.span && event.lane >= 0 && (event.to >= 0 || event.cuts));
    const identity = (event) => event.serial || `${event.lane} ${event.to}`;
    reconcile(this.#marks, drawn, identity, newMark, (mark, event) => {
      if (event.cuts) {
        const places = event.cuts.map((cut) => this.scene.bounds[cut].at);
        redraw(mark, places, () => places.map((at) => styled(h(".cut.placed"), {"--left": at, "--right": at})));
      } else {
        this.#place(mark, event.span);
      }
      styled(mark, {"--lane": event.cuts ? event.lane : event.to, "--donor": event.lane});
    });
  }

  #drawGauges(frame) {
    const {lanes, frames} = this.scene;
    // Where sizes are not known, the chunks are counted in their place.
    const amountsOf = (f) => f.bytes ?? f.chunks;
    const amounts = amountsOf(frame);
    const fullest = Math.max(
      1,
      ...frames.map((f) => Math.max(...amountsOf(f).map((n, i) => n + (f.orphans?.[i] ?? 0)))),
    );
    const meter = (kind) => h(`.meter.${kind}`, h("span"), h(".bar", h("i"), h("i.orphans")));
    const create = () => h(".gauge", h("b"), meter("of-inserts"), meter("of-data"));
    reconcile(
      this.#gauges,
      lanes,
      (lane) => lane.name,
      create,
      (row, lane, i) => {
        const [name, inserts, data] = row.children;
        const share = frame.inserts?.[i];
        const orphans = frame.orphans?.[i] ?? 0;
        const chunks = count(frame.chunks[i], "chunk");
        setText(name, lane.name);
        setMeter(inserts, share === undefined ? "–" : percent(share), share ?? 0, frame.hot?.includes(i));
        setMeter(data, frame.bytes ? bytes(amounts[i]) : chunks, amounts[i] / fullest, frame.full?.includes(i));
        styled(data, {"--orphans": orphans / fullest});
        tip(styled(row, {"--colour": colourOf(lane)}), () => [
          lane.name,
          share !== undefined && `${percent(share)} of the inserts`,
          frame.bytes
            ? `${bytes(amounts[i])} in ${chunks}, or ${percent(amounts[i] / (sum(amounts) || 1))} of the data`
            : chunks,
          orphans > 0 && `${bytes(orphans)} of orphans: copies that it gave away, and has yet to delete`,
        ]);
      },
    );
  }

  // The axis takes its two ends, and then whichever labels fit between them.
  #drawAxis() {
    const {ticks} = this.scene;
    const width = this.#width;
    const reach = (tick) => (Math.min(tick.label.length, 24) * 3.6 + 14) / width;
    let taken = 64 / width;
    const fitting = ticks.slice(1, -1).filter((tick) => {
      if (tick.at - reach(tick) < taken || tick.at + reach(tick) > 1 - 64 / width) return false;
      taken = tick.at + reach(tick) + 30 / width;
      return true;
    });
    redraw(this.#axis, fitting, () => [
      h("span.end", "MinKey"),
      fitting.map((tick) => styled(h("span.tick", tick.label), {"--at": tick.at})),
      h("span.end", "MaxKey"),
    ]);
  }

  #measure() {
    const canvas = this.#flow.element.getBoundingClientRect();
    const field = this.field.getBoundingClientRect();
    return {
      width: canvas.width,
      height: canvas.height,
      left: field.left - canvas.left,
      span: field.width,
      top: field.top - canvas.top,
      pitch: field.height / this.scene.lanes.length,
      rail: this.#rail.getBoundingClientRect().top - canvas.top,
      wire: this.#names.getBoundingClientRect().left - canvas.left,
    };
  }
}

// visible rounds a share to about a pixel, so that the browser is spared changes that would not show.
function visible(share) {
  return Math.round(share * 1000) / 1000;
}

function blocksOf(scene, frame) {
  const blocks = [];
  for (let i = 0; i < frame.blocks.length; i += 4) {
    const [from, to, lane, flags] = frame.blocks.slice(i, i + 4);
    blocks.push({from, to, lane, flags, left: scene.bounds[from].at, right: scene.bounds[to].at});
  }
  return blocks;
}

export function rangeText(scene, span) {
  return `From ${scene.bounds[span.from].key} up to ${scene.bounds[span.to].key}`;
}

// A migration is an outline where the range went, with an arrow from the donor's lane.
function newMark(event) {
  if (event.cuts) return h(".split", {"data-serial": event.serial});
  const state = event.tone === "bad" ? "failed" : event.serial ? "moved" : "moving";
  const mark = h(
    `.move.placed.${state}.${event.to > event.lane ? "down" : "up"}`,
    {"data-serial": event.serial},
    h("i"),
    h("u"),
  );
  if (state === "moved" && !calm.matches) {
    const from = `translateY(calc(var(--pitch) * ${event.lane - event.to}))`;
    mark.firstChild.animate({transform: [from, "none"]}, {duration: 450, easing: "ease-out"});
  }
  return mark;
}

function setMeter(meter, text, share, bad = false) {
  setText(meter.firstChild, text);
  styled(meter, {"--share": Math.round(share * 100) / 100}).classList.toggle("bad", bad);
}

function isDown(lane) {
  return Boolean(lane.members) && !lane.members.includes("primary");
}

function troubleOf(lane) {
  return isDown(lane) ? "down" : lane.draining ? "draining" : (lane.zones?.join(", ") ?? "");
}

function describeLane(lane) {
  return [
    lane.name,
    lane.members && `Its replica set: ${lane.members.join(", ")}.`,
    isDown(lane) && "It has no primary, so what needs it must wait.",
    lane.draining && "It is draining: the balancer moves its chunks away.",
    lane.zones && `It is in zone ${lane.zones.join(" and ")}.`,
  ];
}
