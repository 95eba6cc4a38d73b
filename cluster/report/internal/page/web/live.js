// The live page: one or two running clusters, with the tour and the controls, or an application's audit.
import {Audit} from "./audit.js";
import {Connection} from "./connection.js";
import {CollectionTool, QueryTool, SetupTool, ShardsTool, Transport, ZoneTool} from "./controls.js";
import {fill, h, prose, redraw, sign} from "./dom.js";
import {Side} from "./side.js";
import {Tour} from "./tour.js";

const status = h("span.status", {role: "status"});
const notice = h("p.notice", {role: "status"});
const stages = h(".sides");
const layout = h(".layout");
const connection = new Connection(show, (connected) =>
  fill(status, !connected && [sign("bad"), "The server has stopped. The page will go on if it comes back."]),
);
const zones = new ZoneTool(connection);
let parts = null; // each has show(view); the first frame tells which are wanted
let sides = [];
let run;

function build({play}) {
  const tour = play && new Tour(connection);
  const transport = play && new Transport(connection);
  const audit = !play && new Audit();
  const tools = [
    new (play ? SetupTool : CollectionTool)(connection),
    new QueryTool(connection),
    new ShardsTool(connection),
    zones,
  ];
  fill(
    layout,
    h(".show", tour?.element, h(".card", transport?.element, notice, stages), audit?.element),
    h(
      "aside.tools",
      tools.map((tool) => tool.element),
    ),
  );
  document.querySelector("main").classList.add("live");
  document
    .querySelector("main")
    .append(
      h(
        "header.masthead",
        h("h1.brand", "Shardarium"),
        play ? "A live sharded cluster" : "Your application on a sharded cluster",
        status,
      ),
      layout,
    );
  return [tour, transport, audit, ...tools].filter(Boolean);
}

function show(view) {
  parts ??= build(view);
  if (view.run !== run || view.sides.length !== sides.length) {
    run = view.run;
    sides = view.sides.map((_, i) => new Side((...range) => zones.drawn(i, ...range)));
    fill(
      stages,
      sides.map((side) => side.element),
    );
    layout.classList.toggle("paired", sides.length > 1);
  }
  redraw(notice, view.notice, prose);
  for (const [i, side] of sides.entries()) side.show(view.sides[i], view.play?.paused);
  for (const part of parts) part.show(view);
}
