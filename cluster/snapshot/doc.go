// Package snapshot explains a real sharded cluster, and tries a change on a copy of it.
//
// A [Snapshot] is what the cluster's config database says (shards, chunks, zones, settings, past migrations),
// together with how much of each collection each shard holds. It has no documents. That is all that MongoDB's
// balancer looks at, so the simulator's balancer can be asked about it in the real one's place:
//
//   - [ReadFile] reads `mongodump --db config`, or a snapshot that [Snapshot.Save] wrote, and
//     [Snapshot.ReadSizes] adds the sizes. [ReadServer] gets both from a router, and only reads.
//   - [Snapshot.Inspect] says where the data is, and each reason that it stays uneven or a drain stuck.
//   - [Snapshot.Plan] makes a [Change] in a simulated cluster, and reports what moved and how long it took.
//   - [Snapshot.Restore] returns that cluster, for trying anything else.
//
// MongoDB does not record how big each chunk is. A plan works that out from the shards' totals, the changelog and
// the width of hashed ranges, then runs again with other sizes that fit the same facts, and gives the range.
package snapshot
