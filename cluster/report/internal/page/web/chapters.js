// The guided tour's words. Each chapter sets up a cluster, and has beats in which the reader does one thing.
//
// A beat has say(view), a button, the commands(view) that the button sends, and until(view, before), which tells when
// the result is there to see. The last beat only says. Every figure in the words is read from the cluster's frames.
import {count, percent, sum} from "./format.js";

const frameOf = (side) => side.scene.frames[0];
const busiest = (side) => percent(Math.max(...frameOf(side).inserts));
const fullest = (side) => percent(Math.max(...frameOf(side).bytes) / sum(frameOf(side).bytes));
const moving = ({sides: [side]}) => frameOf(side).moving?.[0];
const shardName = ({sides: [side]}, lane) => side.scene.lanes[lane].name;
const run = (pace, until) => [
  {do: "pace", pace},
  {do: "resume", until},
];

export const welcome =
  "This is a sharded MongoDB cluster, simulated and running now. Each dot is a document on its way " +
  "to a server. Five short experiments show how that goes wrong, and what to do about it.";

export const chapters = [
  {
    title: "The hotspot",
    lesson: "04-hotspot",
    setup: {workload: "orders", keys: ["{createdAt: 1}"]},
    beats: [
      {
        say: () =>
          "A shop's orders are to be spread over four servers, called [[shards]]. A [[router]] picks the shard for " +
          "each order by one field, the [[shard key]]: here the time of the order, `createdAt`. Keys are handed " +
          "out in ranges, called [[chunks]]. So far one chunk covers every key, and shard0 has it.",
        button: "Send one order",
        commands: () => [{do: "step"}],
      },
      {
        say: () =>
          "The router found the order's key in its table, the strip beside it, and sent the order to the shard " +
          "that owns that range. When one shard gets well ahead, the [[balancer]] cuts a piece off its chunk and " +
          "moves it to another. That is a [[migration]]. Will it spread the work?",
        button: "Send many orders",
        commands: () => run(120),
        until: ({sides: [side]}) => side.migrations >= 5,
      },
      {
        say: ({sides: [side]}) =>
          `The data spreads, but one shard still takes ${busiest(side)} of the inserts. Time only rises, so every ` +
          "new order falls in the top chunk, at the far right, and the balancer can only move orders that have " +
          "landed already. This is a [[hotspot]]: four shards write no faster than one.",
      },
    ],
  },
  {
    title: "Hashing",
    lesson: "03-hashed",
    setup: {workload: "orders", keys: ["{createdAt: 1}", '{createdAt: "hashed"}'], skip: 1500},
    beats: [
      {
        say: () =>
          "One cure is to shard on a [[hash]] of the field: a number computed from it, which differs wildly even " +
          "for times that are close. Here are two clusters with the same orders. The second hashes `createdAt`.",
        button: "Send orders to both",
        commands: () => run(60),
        until: (view, before) => view.sides[0].documents >= before.sides[0].documents + 80,
      },
      {
        say: ({sides: [plain, hashed]}) =>
          `The busiest shard's share of the inserts falls from ${busiest(plain)} to ${busiest(hashed)}. But orders ` +
          "that are neighbours in time now lie all over the cluster. What does that cost a query for a range of " +
          "times?",
        button: "Ask for ten minutes of orders",
        commands: () => [
          {
            do: "query",
            text: '{createdAt: {$gte: ISODate("2025-01-01T01:00:00Z"), $lt: ISODate("2025-01-01T01:10:00Z")}}',
          },
        ],
      },
      {
        say: ({sides: [plain, hashed]}) =>
          `Under the plain key the router asks ${count(plain.query.lanes.length, "shard")}. Under the hash it ` +
          `cannot tell where a range lies, so it asks all ${hashed.query.lanes.length}: a [[scatter-gather]] ` +
          "query. Hashing buys even writes with dearer range reads. Often a field that your queries name, such as " +
          "`customerId`, gives you both.",
      },
    ],
  },
  {
    title: "A jumbo chunk",
    lesson: "05-jumbo",
    setup: {workload: "orders", keys: ["{country: 1}"]},
    beats: [
      {
        say: () =>
          "Now the key is the customer's country, which does not rise. But there are only nine countries, and most " +
          "customers live in one of them.",
        button: "Send orders",
        commands: () => run(300),
        until: ({sides: [side]}) => side.jumbo > 0 && side.documents > 900,
      },
      {
        say: ({sides: [side]}) =>
          `One shard is stuck with ${fullest(side)} of the data. A chunk can be split only between two key values, ` +
          'and all of the striped one is `"US"`. It has grown too big to move, so the balancer has marked it ' +
          "[[jumbo]] and given up. The cure is to [[refine]] the key: to add a field that tells those orders apart.",
        button: "Add customerId to the key",
        commands: () => [{do: "refineKey", text: "{country: 1, customerId: 1}"}, ...run(60)],
        until: ({sides: [side]}, before) => side.compliant && side.migrations > before.sides[0].migrations,
      },
      {
        say: ({sides: [side]}) =>
          "Nothing was rewritten, but the chunk could now be cut between two customers, and the balancer has moved " +
          `the pieces. The fullest shard is down to ${fullest(side)}. A key needs many values, and none of them ` +
          "very common.",
      },
    ],
  },
  {
    title: "Zones",
    lesson: "08-zones",
    setup: {workload: "users", keys: ["{region: 1, userId: 1}"], skip: 5000},
    beats: [
      {
        say: () =>
          "These are users' accounts, keyed by region and then by user, and spread with no regard for geography. " +
          "Say that European accounts must stay in Europe, where shard3 is. A [[zone]] pins a range of keys to " +
          "certain shards.",
        button: "Pin the EU to shard3",
        commands: () => [
          {do: "drawZone", zone: "EU", shard: "shard3", from: '{region: "EU"}', to: '{region: "EV"}'},
          ...run(30),
        ],
        until: ({sides: [side]}, before) => side.compliant && side.migrations > before.sides[0].migrations,
      },
      {
        say: () =>
          "The balancer cut chunks at the zone's two ends, and moved all between them to shard3. A zone comes " +
          "before balance: the other shards can take none of its load.",
        button: "Ask for European users",
        commands: () => [{do: "query", text: '{region: "EU"}'}],
      },
      {
        say: ({sides: [side]}) =>
          `The query reaches ${count(side.query.lanes.length, "shard")}, and never leaves Europe. To draw a zone ` +
          "of your own, drag along a shard's lane.",
      },
    ],
  },
  {
    title: "A failure",
    lesson: "10-migration",
    setup: {workload: "orders", keys: ["{createdAt: 1}"], skip: 900},
    beats: [
      {
        say: () =>
          "Each shard is a [[replica set]]: three servers with the same data, drawn as dots under its name. The " +
          "filled one is the [[primary]], which takes the writes. What if a primary fails while a chunk is on its " +
          "way there?",
        button: "Run until a migration starts",
        commands: () => run(60, "migration started"),
        until: (view) => view.play.paused && moving(view),
      },
      {
        say: (view) =>
          `Time is paused. ${shardName(view, moving(view).lane)}, the [[donor]], is copying a range to ` +
          `${shardName(view, moving(view).to)}, the [[recipient]]: the dashed outline. The donor owns the range ` +
          "until the copy is complete, and the move is committed.",
        button: "Stop the recipient's primary",
        commands: (view) => [{do: "stopPrimary", shard: shardName(view, moving(view).to), until: "migration aborted"}],
        until: ({sides: [side]}, before) => side.failed > before.sides[0].failed,
      },
      {
        say: ({sides: [side]}) =>
          `The migration has aborted, and all ${count(side.documents, "order")} are where they were. The two servers ` +
          "that are left will hold an [[election]] for a new primary, which takes about ten seconds. Whatever needs " +
          "that shard must wait until then or, as this shop's operations do after half a second, give up.",
        button: "Let time run",
        commands: () => run(10, "migration committed"),
        until: ({sides: [side]}, before) => side.migrations > before.sides[0].migrations,
      },
      {
        say: () =>
          "A new primary took over, and the balancer tried again: the list below has each step. Nothing was lost, " +
          "and nobody had to step in. That ends the tour. Now try a key of your own, or your own file.",
      },
    ],
  },
];
