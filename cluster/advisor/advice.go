package advisor

import (
	"slices"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/shardkey"
)

// Advice ranks some shard keys for one collection.
type Advice struct {
	// Conclusion says in a sentence or two which key to take, or why none will do.
	Conclusion string `json:"conclusion"`
	// Why says what puts the first key above the next. Ties lists the keys that are as good as the first.
	Why  string             `json:"why,omitempty"`
	Ties []shardkey.Pattern `json:"ties,omitempty"`
	// Assumptions say how the order, the span, the size and the queries were understood. The conclusion rests on them.
	Assumptions []workload.Assumption `json:"assumptions"`

	// Namespace is empty if neither the documents nor the queries named one.
	Namespace string `json:"namespace,omitempty"`
	// Documents and Bytes count the whole file. Sampled is how many documents were analysed.
	Documents int64 `json:"documents"`
	Bytes     int64 `json:"bytes"`
	Sampled   int   `json:"sampledDocuments"`
	// Queries counts the collection's reads, updates and deletes that were analysed.
	Queries int `json:"queries"`

	Shards    int             `json:"shards"`
	Version   cluster.Version `json:"mongodb"`
	ChunkSize int64           `json:"chunkSize"`
	// Size is the bytes that each simulated collection ended with, or 0 if none was.
	// SizePicked is set if the advisor chose it.
	Size       int64 `json:"size"`
	SizePicked bool  `json:"sizePicked"`

	// Rule says in words how the Candidates were ranked. The best is first.
	Rule       string       `json:"rule"`
	Candidates []*Candidate `json:"candidates"`
	// Notes are sentences on the input, and on what it cannot tell. Each candidate's Outcome has Doubts of its own.
	Notes []string `json:"notes"`
}

// A Candidate is one shard key, with its figures and its verdict.
type Candidate struct {
	Key shardkey.Pattern `json:"key"`
	// Reason says why it was tried, such as "queries filter on origin and date".
	Reason string `json:"reason"`
	Grade  Grade  `json:"grade"`
	// Verdict sums it up in a few words, such as "insert hotspot, jumbo-prone".
	Verdict string `json:"verdict"`
	// Findings give the evidence and the cures, the gravest first.
	Findings []Finding `json:"findings"`
	// Score is what the ranking goes by among keys with as many faults. It is nil if Outcome is.
	Score *Score `json:"score,omitempty"`

	// These are analyzeShardKey's figures, for the documents that were read, whatever the simulated size.
	// KeyCharacteristics is nil if the key meets an array. The distributions are nil without such queries.
	KeyCharacteristics *cluster.KeyCharacteristics `json:"keyCharacteristics"`
	ReadDistribution   *cluster.ReadDistribution   `json:"readDistribution,omitempty"`
	WriteDistribution  *cluster.WriteDistribution  `json:"writeDistribution,omitempty"`

	// Outcome is nil if the key is ruled out, or was not or could not be simulated.
	// It is brief: it has a History, but no Collection.
	Outcome *workload.Outcome `json:"simulation,omitempty"`

	failure   error // why the simulation did not end
	zones     []workload.Zone
	presplits []workload.Presplit
}

// Has reports whether one of the candidate's findings is of this kind.
func (c *Candidate) Has(kind Kind) bool {
	return slices.ContainsFunc(c.Findings, func(f Finding) bool { return f.Kind == kind })
}

// A Score holds three shares from 0 to 1. Lower is better, and one over the number of shards is perfect.
type Score struct {
	// Inserts is the busiest shard's share of them, and Data the fullest shard's.
	Inserts float64 `json:"inserts"`
	Data    float64 `json:"data"`
	// Queries is the share of the shards that a query reaches on average, or 0 without queries.
	Queries float64 `json:"queries,omitempty"`
	// Mean is of the three, or of two without queries. If the key spreads evenly, it takes the first two as perfect.
	Mean float64 `json:"mean"`
}

// A Grade says how fit a key is, or how grave a finding.
type Grade string

// The grades, best first. A key has that of its gravest finding, NoIndex apart: almost any new key needs an index.
const (
	Good      Grade = "good"
	NeedsCare Grade = "needs care"
	Poor      Grade = "poor"
	RuledOut  Grade = "ruled out"
)

// A Finding is one thing to know about a key. Evidence and Cure are sentences, and may quote users' values.
type Finding struct {
	Kind     Kind   `json:"kind"`
	Grade    Grade  `json:"grade"`
	Evidence string `json:"evidence"`
	Cure     string `json:"cure,omitempty"`
}

// A Kind names a finding in a few words.
type Kind string

// Findings that rule a key out.
const (
	HoldsArray     Kind = "holds an array"
	UniqueConflict Kind = "conflicts with a unique index"
	NoSuchField    Kind = "no such field"
	ZoneConflict   Kind = "does not fit the zones"
	Capped         Kind = "the collection is capped"
	CannotIndex    Kind = "cannot be indexed"
)

// Findings that make a key poor: its faults.
const (
	Hotspot      Kind = "insert hotspot"
	JumboProne   Kind = "jumbo-prone"
	Scatters     Kind = "scatters the main queries"
	QueryHotspot Kind = "query hotspot"
	NeverSettles Kind = "balancer never rests"
)

// RefusedWrites is a fault if it is true of a quarter of the updates and deletes, and otherwise needs care.
const RefusedWrites Kind = "refuses some writes"

// Findings that need care.
const (
	CannotTell      Kind = "cannot tell"
	PastHotspot     Kind = "past hotspot"
	Untried         Kind = "too small to tell"
	Uneven          Kind = "uneven"
	FewValues       Kind = "few values"
	KeyUpdates      Kind = "updates change it"
	UntargetedWrite Kind = "single writes lack it"
	OftenMissing    Kind = "often missing"
	HashedFloats    Kind = "floats under a hash"
	NoIndex         Kind = "needs an index"
)

// Findings in a key's favour.
const (
	Spreads Kind = "spreads evenly"
	Targets Kind = "targets the main queries"
)
