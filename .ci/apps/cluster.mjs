// What the scripts share: sharding a collection before an application meets it, and seeing that it was spread.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { MongoClient } from "mongodb";

export const uriOf = (database) => process.env.URI.replace(/\/?$/, `/${database}`);

export const client = await new MongoClient(process.env.URI).connect();

export async function shard(ns, key) {
  await client.db("admin").command({ shardCollection: ns, key });
}

export async function assertSpread(database, collection) {
  const parts = await client.db(database).collection(collection).aggregate([{ $collStats: { count: {} } }]).toArray();
  assert(parts.filter((part) => part.count > 0).length > 1, `${collection} is not on several shards`);
}

export async function eventually(what, holds) {
  for (let tries = 0; !(await holds()); tries++) {
    assert(tries < 900, `gave up waiting until ${what}`);
    await sleep(100);
  }
}

export const range = (n) => [...Array(n).keys()];
