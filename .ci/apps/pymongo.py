"""PyMongo: a transaction across shards, and a change stream that sees it and can be resumed."""

import os

from pymongo import InsertOne, MongoClient

client = MongoClient(os.environ["URI"])
client.admin.command("shardCollection", "bank.accounts", key={"_id": "hashed"})
accounts = client.bank.accounts
client.bulk_write([InsertOne({"_id": i, "balance": 100}, namespace="bank.accounts") for i in range(20)])
assert sum(part["count"] > 0 for part in accounts.aggregate([{"$collStats": {"count": {}}}])) > 1


def everyone_pays_the_first(session):
    for i in range(1, 20):
        accounts.update_one({"_id": i}, {"$inc": {"balance": -1}}, session=session)
    accounts.update_one({"_id": 0}, {"$inc": {"balance": 19}}, session=session)
    assert accounts.find_one({"_id": 0})["balance"] == 100, "seen from outside before the commit"


with accounts.watch(full_document="updateLookup") as stream, client.start_session() as session:
    session.with_transaction(everyone_pays_the_first)
    events = [next(stream) for _ in range(20)]

balances = {event["documentKey"]["_id"]: event["fullDocument"]["balance"] for event in events}
assert balances == {0: 119} | {i: 99 for i in range(1, 20)}, balances
assert len({event["txnNumber"] for event in events}) == 1

accounts.delete_one({"_id": 5})
with accounts.watch(resume_after=events[-1]["_id"]) as stream:
    event = next(stream)
assert (event["operationType"], event["documentKey"]) == ("delete", {"_id": 5}), event
