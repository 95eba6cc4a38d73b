// Package keystats computes the figures of MongoDB's analyzeShardKey: what a key's values are like,
// and how reads and writes would fall on them. A [Census] works on any documents; a [Survey] gathers
// those of a simulated cluster for it.
//
// MongoDB scans an index and runs two aggregations. Here one pass turns each document's key into
// ordered bytes, a radix sort puts them in the index's order, and every figure is read off that.
package keystats
