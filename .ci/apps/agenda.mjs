// Agenda: two workers share a sharded queue. Each job runs once, a failure is recorded, and a later job waits.
import assert from "node:assert/strict";
import { Agenda } from "agenda";
import { MongoBackend } from "@agendajs/mongo-backend";
import { assertSpread, client, eventually, range, shard, uriOf } from "./cluster.mjs";

await shard("queue.agendaJobs", { _id: "hashed" });
const jobs = client.db("queue").collection("agendaJobs");

const sent = [];
let ticks = 0;
const workers = range(2).map(() => {
  const worker = new Agenda({ backend: new MongoBackend({ address: uriOf("queue") }), processEvery: 1000 });
  worker.define("send", async (job) => void sent.push(job.attrs.data.to));
  worker.define("tick", async () => void ticks++);
  worker.define("break", async () => assert.fail("as planned"));
  return worker;
});
await Promise.all(workers.map((worker) => worker.start()));

const [agenda] = workers;
for (const to of range(20)) await agenda.now("send", { to });
await agenda.schedule("in 1 hour", "send", { to: "later" });
await agenda.now("break");
await agenda.every(2000, "tick");

await eventually("the jobs have run", async () =>
  ticks >= 2 && (await jobs.countDocuments({ name: { $ne: "tick" }, lastFinishedAt: { $type: "date" } })) === 21);
await Promise.all(workers.map((worker) => worker.stop(false)));

assert.deepEqual(sent.sort((a, b) => a - b), range(20));
assert.equal((await jobs.findOne({ name: "break" })).failReason, "as planned");
await assertSpread("queue", "agendaJobs");
await client.close();
process.exit(); // a worker that is still polling would open its connection again
