// Package keystats computes the figures of MongoDB's analyzeShardKey: what a key's values are like,
// and how reads and writes would fall on them. It looks at documents and filters, never at a cluster.
//
// MongoDB scans an index and runs two aggregations. Here one pass turns each document's key into
// ordered bytes, a radix sort puts them in the index's order, and every figure is read off that.
package keystats
