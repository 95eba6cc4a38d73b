// connect-mongo: an Express application keeps its visitors' sessions in a sharded collection with a TTL index.
import assert from "node:assert/strict";
import { once } from "node:events";
import MongoStore from "connect-mongo";
import express from "express";
import session from "express-session";
import { assertSpread, client, range, shard, uriOf } from "./cluster.mjs";

await shard("web.sessions", { _id: "hashed" });
const sessions = client.db("web").collection("sessions");

const store = MongoStore.create({ mongoUrl: uriOf("web") });
const app = express();
app.use(session({ store, secret: "only a test", resave: false, saveUninitialized: false }));
app.get("/visit", (request, response) => {
  request.session.visits = (request.session.visits ?? 0) + 1;
  response.json(request.session.visits);
});
app.get("/leave", (request, response) => request.session.destroy(() => response.json(0)));
const server = app.listen(0, "127.0.0.1");
await once(server, "listening");

async function get(path, cookie = "") {
  const response = await fetch(`http://127.0.0.1:${server.address().port}${path}`, { headers: { cookie } });
  return { visits: await response.json(), cookie: response.headers.get("set-cookie")?.split(";")[0] };
}

const cookies = await Promise.all(range(30).map(async () => (await get("/visit")).cookie));
for (const cookie of cookies) assert.equal((await get("/visit", cookie)).visits, 2);
await assertSpread("web", "sessions");

await get("/leave", cookies[0]);
assert.equal(await sessions.countDocuments(), 29);
assert.equal((await get("/visit", cookies[0])).visits, 1);

assert.equal((await sessions.indexes()).find((index) => index.key.expires).expireAfterSeconds, 0);
await sessions.updateMany({}, { $currentDate: { expires: true } });
assert.equal((await get("/visit", cookies[1])).visits, 1);

server.close();
await store.close();
await client.close();
