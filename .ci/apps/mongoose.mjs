// Mongoose: indexes, timestamps, populate across shards, and a transaction that commits and one that aborts.
import assert from "node:assert/strict";
import mongoose from "mongoose";
import { assertSpread, client, range, shard, uriOf } from "./cluster.mjs";

await shard("blog.authors", { _id: "hashed" });
await shard("blog.posts", { author: "hashed" });
await mongoose.connect(uriOf("blog"));

const { Schema, model } = mongoose;
const Author = model("Author", new Schema({ name: { type: String, index: true }, credits: Number }));
const Post = model("Post", new Schema(
  { title: String, tags: [String], author: { type: Schema.Types.ObjectId, ref: "Author" } },
  { timestamps: true, shardKey: { author: 1 } },
));
await Promise.all([Author.init(), Post.init()]);
assert((await Author.listIndexes()).some((index) => index.name === "name_1"));

const authors = await Author.insertMany(range(30).map((i) => ({ name: `author ${i}`, credits: 10 })));
await Post.create(authors.map((author, i) => ({ title: `post ${i}`, author })));
await assertSpread("blog", "authors");
await assertSpread("blog", "posts");

const posts = await Post.find().sort("title").populate("author");
assert.equal(posts.length, 30);
for (const post of posts) assert.equal(post.author.name, post.title.replace("post", "author"));

const draft = await Post.findOne({ title: "post 7" });
draft.tags.push("sharding");
await draft.save();
const saved = await Post.findById(draft.id);
assert.deepEqual([...saved.tags], ["sharding"]);
assert(saved.updatedAt > saved.createdAt);
assert.equal(await Post.countDocuments({ $expr: { $gt: ["$createdAt", "$$NOW"] } }), 0);

async function everyonePaysTheFirst(session) {
  await Author.updateMany({}, { $inc: { credits: -1 } }, { session });
  await Author.updateOne({ _id: authors[0] }, { $inc: { credits: 30 } }, { session });
}
await mongoose.connection.transaction(everyonePaysTheFirst);
await assert.rejects(mongoose.connection.transaction(async (session) => {
  await everyonePaysTheFirst(session);
  throw new Error("second thoughts");
}), /second thoughts/);
const credits = (await Author.find().sort("-credits")).map((author) => author.credits);
assert.deepEqual(credits, [39, ...Array(29).fill(9)]);

await mongoose.disconnect();
await client.close();
