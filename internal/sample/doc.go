// Package sample lets some documents stand for a much larger collection, so that
// the real balancer and split rules can run on terabytes that are not there.
//
// # What a sampled value stands for
//
// A weight for each document is not enough: at 10 TB one document in 10,000
// outweighs seven chunks, and would look like a jumbo chunk. So the model asks two
// questions about each value of the key.
//
// How big is it now? A value's size follows its share of the sample, less what is luck.
// Of 3,000 equal tenants some are drawn ten times and some never, so the counts of all
// the values are read together (see rates.go). What luck added to a value goes to values
// that the sample missed.
//
// Does it grow, if the collection runs on past its present size?
//
//   - Frequent: it repeats more than chance explains, and recurs through the file,
//     as an airport or a tenant does. It grows with the collection.
//   - Confined: its repeats fall in a short stretch of the file, as those of a day or
//     a session do. A larger collection has more such values, not larger ones.
//   - Rare: anything else. It keeps its size too.
//
// The whole key is judged, so a frequent airport followed by a date can be cut.
// [Model.Doubts] lists what these readings assume.
//
// # Layout
//
// Here four sampled documents stand for 24, and B is frequent:
//
//	row     | 0: key A        | 1: key B        | 2: key B        | 3: key C        |
//	place   | 0  1  2  3  4  5| 6  7  8  9 10 11|12 13 14 15 16 17|18 19 20 21 22 23|
//	cell    | A, A+1/3, A+2/3 | B                                 | C, C+1/3, C+2/3 |
//	grain   | 0      | 1      | 2      | 3      | 4      | 5      | 6      | 7      |
//	turn    | 3      | 6      | 0      | 2      | 5      | 7      | 1      | 4      |
//
// The words are these:
//
//   - A row is a sampled document, numbered in key order.
//   - A place is a document of the full collection, numbered in key order.
//   - A cell is the places that one sampled value stands for. It holds equal values, evenly
//     spaced up to the next sampled key, and chunks may be cut between them. Under a hash,
//     small values share one cell that is spread over the real hashes instead.
//   - A grain is a run of places that arrives in one piece, and expires in one piece.
//   - A turn is a grain's position in the order of arrival.
//
// Where keys rise or fall with the file's order, overall or under one prefix, their grains
// arrive strictly in key order. Elsewhere they are interleaved with their neighbours' over the
// time that those span, so that no range is busy merely because one sampled document is heavy.
//
// A model no larger than its sample is exactly the documents, in their order.
package sample
