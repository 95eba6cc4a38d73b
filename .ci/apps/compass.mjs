// Compass's data service: what Compass asks when it connects, opens a collection and shows each of its tabs.
import assert from "node:assert/strict";
import { connect } from "mongodb-data-service";
import { assertSpread, client, range, shard } from "./cluster.mjs";

const ns = "shop.orders";
await shard(ns, { customer: "hashed" });
await client.db("shop").collection("orders").insertMany(range(300).map((i) => ({ customer: i % 50, total: i })));
await assertSpread("shop", "orders");

const compass = await connect({ connectionOptions: { connectionString: process.env.URI } });
assert(compass.isMongos());
assert.match((await compass.instance()).build.version, /^8\.0\./);
assert((await compass.listDatabases()).some((database) => database.name === "shop"));
assert.deepEqual((await compass.listCollections("shop")).map((collection) => collection.name), ["orders"]);
assert.equal((await compass.databaseStats("shop")).document_count, 300);

assert.equal((await compass.collectionStats("shop", "orders", "collection")).document_count, 300);
assert.equal(await compass.estimatedCount(ns), 300);
assert.deepEqual(await compass.fetchShardKey(ns), { customer: "hashed" });
assert.equal(await compass.isListSearchIndexesSupported(ns), false);

const sample = await compass.sample(ns, { size: 20, query: { total: { $lt: 100 } } });
assert.equal(sample.length, 20);
assert(sample.every((order) => order.total < 100));

assert.equal((await compass.find(ns, { customer: { $in: range(40) } })).length, 240); // uses the index on every shard
const indexes = await compass.indexes(ns);
assert.deepEqual(indexes.map((index) => index.name).sort(), ["_id_", "customer_hashed"]);
assert(indexes.find((index) => index.name === "customer_hashed").usageCount > 0);

const targeted = await compass.explainFind(ns, { customer: 7 });
assert.equal(targeted.queryPlanner.winningPlan.stage, "SINGLE_SHARD");
assert.equal(targeted.executionStats.nReturned, 6);
const grouped = await compass.explainAggregate(ns, [{ $group: { _id: "$customer" } }], {});
assert(Object.keys(grouped.shards).length > 1);

const preview = await compass.previewUpdate(ns, { customer: 7 }, { $set: { total: -1 } });
assert.deepEqual(preview.changes.map((change) => Number(change.after.total)), Array(6).fill(-1));
assert.equal(await compass.count(ns, { total: -1 }), 0);

assert((await compass.serverStatus()).opcounters.command > 0);
assert(Array.isArray((await compass.currentOp()).inprog));

await compass.disconnect();
await client.close();
