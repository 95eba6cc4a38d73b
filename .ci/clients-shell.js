// Run by .ci/clients in mongosh, against four shards. A failed assertion fails the run.
const assert = require("assert");
const same = (got, want) => assert.strictEqual(EJSON.stringify(got), EJSON.stringify(want));
const ns = "demo.flights";
const demo = db.getSiblingDB("demo");
const flights = demo.flights;

function eventually(what, holds) {
  for (let tries = 0; !holds(); tries++) {
    assert(tries < 300, `gave up waiting until ${what}`);
    sleep(100);
  }
}

same(db.version(), "8.0.23");
same(db.hello().msg, "isdbgrid");
same(db.serverStatus().process, "mongos");
assert(db.currentOp().inprog.length > 0);
same(convertShardKeyToHashed("ORD").toString(), "8768582868778837340");

sh.stopBalancer();
same(sh.getBalancerState(), false);
sh.enableSharding("demo", "shard0");
same(flights.createIndex({ origin: 1, date: 1 }), "origin_1_date_1");
same(sh.shardCollection(ns, { origin: 1, date: 1 }).collectionsharded, ns);

// A quarter of the flights leave from each airport, and a tenth go to SFO.
const origins = ["ATL", "DEN", "ORD", "SEA"];
flights.insertMany(Array.from({ length: 2000 }, (_, i) => (
  { origin: origins[i % 4], date: new Date(i * 60000), destination: i % 10 ? "JFK" : "SFO" })));
same(flights.countDocuments(), 2000);
same(flights.find().toArray().length, 2000);

sh.splitAt(ns, { origin: "M", date: MinKey() });
sh.moveChunk(ns, { origin: "ORD", date: new Date(0) }, "shard1");
sh.addShardToZone("shard0", "east");
sh.updateZoneKeyRange(ns, { origin: "A", date: MinKey() }, { origin: "C", date: MinKey() }, "east");

const scatter = flights.find({ destination: "SFO" }).explain("executionStats");
same(scatter.queryPlanner.winningPlan.stage, "SHARD_MERGE");
same(scatter.executionStats.nReturned, 200);
same(scatter.executionStats.executionStages.shards.map((s) => [s.shardName, s.nReturned]), [["shard0", 100], ["shard1", 100]]);
const targeted = flights.find({ origin: "SEA" }).explain("executionStats");
same([targeted.queryPlanner.winningPlan.stage, targeted.executionStats.totalDocsExamined], ["SINGLE_SHARD", 500]);
same(Object.keys(flights.explain().aggregate([{ $match: { origin: "SEA" } }]).shards), ["shard1"]);

for (const verbose of [false, true]) {
  const status = sh.status(verbose).value;
  same(status.shards.map((s) => [s._id, s.tags ?? []]), [["shard0", ["east"]], ["shard1", []], ["shard2", []], ["shard3", []]]);
  same(status["active mongoses"].length, 1);
  same(status.balancer["Currently enabled"], "no");
  same(status.balancer["Failed balancer rounds in last 5 attempts"], 0);
  same(status.balancer["Migration Results for the last 24 hours"], { 1: "Success" });
  same(status.shardedDataDistribution[0].shards.map((s) => s.numOwnedDocuments), [1000, 1000]);
  const collection = status.databases.find((d) => d.database._id === "demo").collections[ns];
  same(collection.shardKey, { origin: 1, date: 1 });
  same(collection.chunkMetadata, [{ shard: "shard0", nChunks: 1 }, { shard: "shard1", nChunks: 1 }]);
  same(collection.chunks.map((c) => [c["on shard"], c["last modified"].t, c["last modified"].i]), [["shard0", 2, 1], ["shard1", 2, 0]]);
  same(collection.tags.map((t) => t.tag), ["east"]);
}

// The shell counts orphans as documents, so this waits for their deletion.
eventually("the orphans are deleted", () => flights.estimatedDocumentCount() === 2000);
const totals = flights.getShardDistribution().value.Totals;
same([totals.docs, totals.chunks, totals["Shard shard1"][1]], [2000, 2, "50 % docs in cluster"]);
same(flights.stats().sharded, true);
same(demo.stats().collections, 2); // mongos adds up the shards' counts

const analysis = flights.analyzeShardKey({ origin: 1 }, { keyCharacteristics: true, readWriteDistribution: false });
same(Number(analysis.keyCharacteristics.numDistinctValues), 4);

sh.disableBalancing(ns);
same(db.getSiblingDB("config").collections.findOne({ _id: ns }).noBalance, true);
sh.enableBalancing(ns);
sh.disableAutoMerger(ns);
same(db.getSiblingDB("config").collections.findOne({ _id: ns }).enableAutoMerge, false);
sh.enableAutoMerger(ns);
same(db.getSiblingDB("config").collections.findOne({ _id: ns }).enableAutoMerge ?? true, true);
same(sh.balancerCollectionStatus(ns).firstComplianceViolation, "zoneViolation");
sh.startBalancer();
same(sh.getBalancerState(), true);
eventually("the balancer rests", () => sh.balancerCollectionStatus(ns).balancerCompliant);

sh.removeRangeFromZone(ns, { origin: "A", date: MinKey() }, { origin: "C", date: MinKey() });
sh.removeShardFromZone("shard0", "east");
same(sh.reshardCollection(ns, { date: 1 }).documentsRewritten, 2000);
same(flights.countDocuments(), 2000);
