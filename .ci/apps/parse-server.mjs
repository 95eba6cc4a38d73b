// parse-server: it starts, signs a user up and in, and stores, queries and aggregates objects of a sharded class.
// Its users stay unsharded, since it wants both their names and their addresses to be unique.
import assert from "node:assert/strict";
import { ParseServer } from "parse-server";
import { assertSpread, client, range, shard, uriOf } from "./cluster.mjs";

await shard("parse.Score", { _id: "hashed" });
await shard("parse._Session", { _id: "hashed" });

const { server } = await ParseServer.startApp({
  databaseURI: uriOf("parse"), appId: "game", masterKey: "only a test", maintenanceKey: "also a test",
  host: "127.0.0.1", port: 0, serverURL: "http://127.0.0.1/parse", verifyServerUrl: false,
  allowClientClassCreation: true, logsFolder: null, silent: true,
});

async function call(method, path, body, headers) {
  const response = await fetch(`http://127.0.0.1:${server.address().port}/parse${path}`, {
    method, body: body && JSON.stringify(body),
    headers: { "X-Parse-Application-Id": "game", "Content-Type": "application/json", ...headers },
  });
  return response.json();
}
const query = (fields) => new URLSearchParams(fields);

const ada = { username: "ada", password: "only a test" };
const { sessionToken } = await call("POST", "/users", { ...ada, email: "ada@example.com" });
assert(sessionToken);
const usernameTaken = 202;
assert.equal((await call("POST", "/users", { ...ada, username: "ADA" })).code, usernameTaken);
assert.equal((await call("POST", "/login", ada)).username, "ada");
const signedIn = { "X-Parse-Session-Token": sessionToken };
assert.equal((await call("GET", "/users/me", undefined, signedIn)).email, "ada@example.com");

const ids = [];
for (const points of range(30)) {
  ids.push((await call("POST", "/classes/Score", { points, level: points % 2 }, signedIn)).objectId);
}
await assertSpread("parse", "Score");
const raised = await call("PUT", `/classes/Score/${ids[3]}`, { points: { __op: "Increment", amount: 100 } }, signedIn);
assert.equal(raised.points, 103);

const best = await call("GET", `/classes/Score?${query({ where: '{"level": 1}', order: "-points", limit: 3, count: 1 })}`);
assert.deepEqual(best.results.map((score) => score.points), [103, 29, 27]);
assert.equal(best.count, 15);

const pipeline = JSON.stringify([{ $group: { _id: null, total: { $sum: "$points" } } }]);
const sums = await call("GET", `/aggregate/Score?${query({ pipeline })}`, undefined, { "X-Parse-Master-Key": "only a test" });
assert.equal(sums.results[0].total, 535);

await client.close();
process.exit(); // parse-server keeps timers
