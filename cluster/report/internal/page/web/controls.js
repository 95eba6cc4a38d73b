// The live page's controls. Each only sends a command: the cluster decides what comes of it, and may refuse.
import {button, fill, h, prose, redraw, setText, sign} from "./dom.js";

const paces = [1, 3, 10, 30, 60, 120, 300, 1000, 3000, 10000];

// A Tool is a titled form, which shows the cluster's refusal in place.
class Tool {
  #error = h("p.error", {role: "alert"});

  constructor(name, title) {
    this.title = title;
    this.element = h(`form.tool.${name}`, {
      submit: (event) => {
        event.preventDefault();
        this.attempt(() => this.submit());
      },
    });
  }

  build(...children) {
    fill(this.element, h("h2", this.title), children, this.#error);
  }

  async attempt(work) {
    try {
      await work();
      fill(this.#error);
    } catch (error) {
      fill(this.#error, sign("bad"), prose(error.message));
    }
  }
}

function field(label, control) {
  return h("label", h("span", label), control);
}

function codeInput(name, attributes = {}) {
  return h("input.typed", {name, spellcheck: "false", autocomplete: "off", autocapitalize: "off", ...attributes});
}

// offer gives a select or a datalist its options, and keeps the one that is chosen.
function offer(list, values) {
  const chosen = list.value;
  redraw(list, values, () => values.map((value) => h("option", {value, selected: value === chosen}, value)));
}

function shardsOf(view) {
  return view.sides[0]?.scene.lanes.map((lane) => lane.name) ?? [];
}

export class Transport {
  #toggle;
  #pace;
  #rate = h("output");

  constructor(connection) {
    const send = (command) => connection.send(command).catch(() => {}); // the masthead says that the server has gone
    this.#toggle = button("Pause", () => send({do: connection.view.play.paused ? "resume" : "pause"}), {
      class: "primary play",
    });
    this.#pace = h("input", {
      type: "range",
      name: "pace",
      min: 0,
      max: paces.length - 1,
      "aria-label": "Pace",
      input: () => send({do: "pace", pace: paces[this.#pace.value]}),
    });
    this.element = h(
      ".transport",
      this.#toggle,
      button("Step", () => send({do: "step"})),
      button("Next event", () => send({do: "nextEvent"})),
      h(".pace", this.#pace, this.#rate),
    );
  }

  show({play}) {
    const format = (n) => Math.round(n).toLocaleString("en-US");
    const behind = !play.paused && play.pace > 100 && play.achieved < 0.8 * play.pace;
    setText(this.#toggle, play.paused ? "Run" : "Pause");
    if (document.activeElement !== this.#pace) this.#pace.value = paces.findLastIndex((pace) => pace <= play.pace);
    this.#pace.ariaValueText = `${format(play.pace)} operations a second`;
    setText(
      this.#rate,
      this.#pace.ariaValueText + (behind ? `, of which this machine manages ${format(play.achieved)}` : ""),
    );
  }
}

export class SetupTool extends Tool {
  #workload = h("select", {name: "workload", change: () => this.#suggest()});
  #keys = [codeInput("key", {list: "keys", required: true}), codeInput("other", {list: "keys", placeholder: "none"})];
  #offered = h("datalist", {id: "keys"});
  #suggestions = h(".suggestions");
  #shards = h("input", {name: "shards", type: "number", min: 1, max: 100, required: true});
  #version = h("select", {name: "version"});
  #fields = h("p.quiet");
  #connection;
  #shown;

  constructor(connection) {
    super("setup", "Try a key");
    this.#connection = connection;
    const file = h("input", {
      type: "file",
      name: "file",
      hidden: true,
      change: () =>
        this.attempt(async () => {
          const [chosen] = file.files;
          file.value = "";
          if (chosen) await connection.upload(chosen);
        }),
    });
    this.build(
      h(
        ".row",
        field("Workload", this.#workload),
        button("Your file…", () => file.click()),
        file,
      ),
      this.#fields,
      field("Shard key", this.#keys[0]),
      this.#suggestions,
      field("A second key, side by side", this.#keys[1]),
      this.#offered,
      h(".row", field("Shards", this.#shards), field("MongoDB", this.#version), h("button.primary", "Start")),
    );
  }

  submit() {
    return this.#connection.send({
      do: "restart",
      setup: {
        workload: this.#workload.value,
        keys: this.#keys.map((key) => key.value.trim()).filter(Boolean),
        shards: this.#shards.valueAsNumber,
        version: this.#version.value,
      },
    });
  }

  // The form follows a new setup, but is otherwise left as the reader has typed it.
  show({play: {setup, workloads, versions}}) {
    const fingerprint = JSON.stringify([setup, workloads]);
    if (fingerprint === this.#shown) return;
    this.#shown = fingerprint;
    offer(
      this.#workload,
      workloads.map((workload) => workload.name),
    );
    offer(this.#version, versions);
    this.#workload.value = setup.workload;
    this.#version.value = setup.version;
    this.#shards.value = setup.shards;
    this.#suggest(setup.keys);
  }

  #suggest(chosen) {
    const {keys, fields} = this.#connection.view.play.workloads.find(
      (workload) => workload.name === this.#workload.value,
    );
    for (const [i, input] of this.#keys.entries()) input.value = (chosen ?? keys.slice(0, 1))[i] ?? "";
    offer(this.#offered, keys);
    setText(this.#fields, `Fields: ${fields.join(", ")}`);
    fill(
      this.#suggestions,
      keys.slice(0, 4).map((key) =>
        button(key, () => {
          this.#keys[0].value = key;
          this.element.requestSubmit();
        }),
      ),
    );
  }
}

export class QueryTool extends Tool {
  #filter = codeInput("filter", {"aria-label": "Filter"});
  #connection;

  constructor(connection) {
    super("query", "Which shards does a query reach?");
    this.#connection = connection;
    const clear = () => {
      this.#filter.value = "";
      this.attempt(() => connection.send({do: "query"}));
    };
    this.build(this.#filter, h(".row", h("button", "Ask"), button("Clear", clear)));
  }

  submit() {
    this.#filter.value ||= this.#filter.placeholder;
    return this.#connection.send({do: "query", text: this.#filter.value});
  }

  show({play}) {
    this.#filter.placeholder =
      play?.workloads.find((workload) => workload.name === play.setup.workload).query ?? "{_id: 1}";
  }
}

export class ShardsTool extends Tool {
  #shard = h("select", {name: "shard", "aria-label": "Shard"});

  constructor(connection) {
    super("shards", "Shards");
    const action = (label, name) =>
      button(label, () => this.attempt(() => connection.send({do: name, shard: this.#shard.value})));
    this.build(
      h(".row", this.#shard, action("Drain", "drainShard"), action("Add a shard", "addShard")),
      h(".row", action("Stop its primary", "stopPrimary"), action("Start it again", "startAll")),
    );
  }

  show(view) {
    offer(this.#shard, shardsOf(view));
  }
}

export class ZoneTool extends Tool {
  #shard = h("select", {name: "shard", "aria-label": "The zone's shard"});
  #side = h("select", {name: "side", "aria-label": "Under which key"});
  #from = codeInput("from", {required: true});
  #to = codeInput("to", {required: true});
  #connection;

  constructor(connection) {
    super("zones-tool", "Zones");
    this.#connection = connection;
    const clear = () => this.attempt(() => connection.send({do: "clearZones"}));
    this.build(
      h("p.quiet", "Drag along a shard's lane to pin that range of keys to it."),
      h(
        "details",
        h("summary", "Or type the range"),
        field("From", this.#from),
        field("Up to", this.#to),
        h(".row", this.#side, this.#shard, h("button", "Pin")),
      ),
      h(".row", button("Remove all zones", clear)),
    );
  }

  // drawn takes a range that was dragged out on one side's stage.
  drawn(side, shard, from, to) {
    this.#side.selectedIndex = side;
    this.#shard.value = shard;
    this.#from.value = from;
    this.#to.value = to;
    this.attempt(() => this.submit());
  }

  // A shard that is in a zone already takes the range into it. Any other gets a zone with the first free letter.
  submit() {
    const side = this.#side.selectedIndex;
    const shard = this.#shard.value;
    const {lanes} = this.#connection.view.sides[side].scene;
    const free = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"].find(
      (letter) => !lanes.some((lane) => lane.zones?.includes(letter)),
    );
    const zone = lanes.find((lane) => lane.name === shard)?.zones?.[0] ?? free ?? shard;
    return this.#connection.send({do: "drawZone", side, shard, zone, from: this.#from.value, to: this.#to.value});
  }

  show(view) {
    const ticks = view.sides[0]?.scene.ticks ?? [];
    offer(this.#shard, shardsOf(view));
    offer(
      this.#side,
      view.sides.map((side) => side.key),
    );
    this.#side.hidden = view.sides.length < 2;
    this.#from.placeholder = ticks[0]?.key ?? "";
    this.#to.placeholder = ticks.at(-1)?.key ?? "";
  }
}

export class CollectionTool extends Tool {
  #choice;

  constructor(connection) {
    super("collection", "Collection");
    const change = () => this.attempt(() => connection.send({do: "show", text: this.#choice.value}));
    this.#choice = h("select", {name: "collection", "aria-label": "Collection", change});
    this.build(this.#choice);
  }

  show({watch}) {
    offer(this.#choice, watch.collections);
    if (document.activeElement !== this.#choice) this.#choice.value = watch.shown;
  }
}
