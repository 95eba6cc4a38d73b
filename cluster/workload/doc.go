// Package workload supplies what a cluster is tested with: documents and
// operations, either made up or read from your own files.
//
// A made-up document is a pure function of a seed and its position. Nothing has
// to be remembered, so a read can ask for a value that an earlier insert really
// held, however long the run. Describe the fields with [New], or start from
// [Orders], [Events], [Sensors] or [Users].
//
// [ReadFile] reads what mongoexport and mongodump write, and [ReadQueryFile]
// reads server logs, profiler exports and plain lists of filters. Both stream,
// keep a uniform sample of a file that is too large, and refuse what they cannot
// read for certain, naming the place.
//
// [Dataset.Prepare] puts a file in its order of insertion, and settles what it stands for.
// [Simulate] loads documents under one shard key, at their own size or at one that
// they stand for, and tells what came of it. [Run] plays a workload on a collection
// of yours, and [Record] watches your own calls. Each keeps a [History].
package workload
