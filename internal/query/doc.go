// Package query is the parent of the packages that run MongoDB's query language on raw BSON:
// filters, updates, projections, sorts and pipelines. It knows nothing of sharding.
//
// Each is compiled once, which is where malformed input is refused, and then
// applied to any number of documents without decoding them. A compiled value is
// safe for concurrent use and may point into the bytes that it was compiled from.
// All input must already be valid BSON.
package query
