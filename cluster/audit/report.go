package audit

import "github.com/shardarium/shardarium/cluster"

// A Report is what an audit saw. As JSON, it is the output of `shardarium audit --json`.
type Report struct {
	Version cluster.Version `json:"mongodb"`
	Shards  int             `json:"shards"`
	// Findings are what sharding does to the application, worst first.
	Findings []Finding `json:"findings"`
	// Shapes are all of the application's reads and writes, and the other commands that failed, worst first.
	Shapes       []Shape      `json:"shapes"`
	Operations   Operations   `json:"operations"`
	Transactions Transactions `json:"transactions"`
	// Refused is what Shardarium does not support, and so could not judge.
	Refused []Refusal `json:"refused"`
	// UnusedRules are the names in the cluster file that matched no collection.
	UnusedRules []string `json:"unusedRules"`
	// Stir is nil unless the cluster was stirred.
	Stir *Stir `json:"stir,omitempty"`
	// Notes say what was assumed or left out. Show them to the user.
	Notes []string `json:"notes"`
}

// A Route says how widely an operation spreads once its collection is large.
type Route string

// The routes, from best to worst.
const (
	Unsharded     Route = "unsharded"
	SingleShard   Route = "single-shard"   // it names one value of the shard key
	MultiShard    Route = "multi-shard"    // it names several values, or a range
	ScatterGather Route = "scatter-gather" // the shard key is of no help
)

// A Shape is the operations that differ only in their values.
type Shape struct {
	// Namespace is the collection's name. After ten databases that one wildcard matches, it has the wildcard instead.
	Namespace string `json:"namespace"`
	// Wildcard is the name that findings use, if a wildcard has matched this database and others.
	Wildcard string `json:"wildcard,omitempty"`
	Command  string `json:"command"`
	// Shape is the operation with ? for each value, such as `{status: ?} sort {date: -1}`.
	Shape string `json:"shape"`
	// Key is the shard key, or empty if the collection is not sharded.
	Key   string `json:"key,omitempty"`
	Count int64  `json:"count"`
	// Route is the worst that any of the operations takes.
	Route Route `json:"route"`
	// Failed counts the operations that fail because of sharding.
	Failed int64 `json:"failed"`
	// Accepted is set if the list of accepted shapes has it.
	Accepted bool `json:"accepted,omitempty"`
}

// A Kind names one way in which sharding hurts.
type Kind string

// The kinds of finding, worst first. Those before DuplicateID are failures.
const (
	// CannotShard is a collection that cannot have the key of its rule.
	CannotShard Kind = "cannot-shard"
	// UniqueIndex is a unique index that does not begin with the shard key.
	UniqueIndex Kind = "unique-index"
	// WriteWithoutKey is an upsert, or a write of one document, that the version refuses without the shard key.
	WriteWithoutKey Kind = "write-without-key"
	// KeyChange is an update of the shard key that the version refuses.
	KeyChange Kind = "key-change"
	// BadKeyValue is a document whose shard key no shard can hold, such as an array.
	BadKeyValue Kind = "bad-key-value"
	// NeedsUnsharded is a stage or a command that works only on a collection that is not sharded.
	NeedsUnsharded Kind = "needs-unsharded"

	// DuplicateID is reliance on _id being unique, which only each shard enforces.
	DuplicateID Kind = "duplicate-id"
	// UnsortedPage is reliance on an order with no sort.
	UnsortedPage Kind = "unsorted-page"

	// Scatter is an operation that goes to every shard.
	Scatter Kind = "scatter"
	// JoinAcrossShards is a join that asks every shard of the other collection.
	JoinAcrossShards Kind = "join-across-shards"
	// TransactionAcrossShards is a transaction that writes on several shards.
	TransactionAcrossShards Kind = "transaction-across-shards"
)

// A Severity is what a kind of finding costs.
type Severity string

// The severities, worst first.
const (
	Fails  Severity = "fails"  // the operation gets an error
	Risky  Severity = "risky"  // it gets another answer, and no error
	Slower Severity = "slower" // it costs more
)

// Severity says what the kind costs.
func (k Kind) Severity() Severity {
	switch k {
	case DuplicateID, UnsortedPage:
		return Risky
	case Scatter, JoinAcrossShards, TransactionAcrossShards:
		return Slower
	}
	return Fails
}

// A Finding is one thing that sharding does to one shape. Only its Example holds values from the application.
type Finding struct {
	Kind      Kind     `json:"kind"`
	Severity  Severity `json:"severity"`
	Namespace string   `json:"namespace"`
	Command   string   `json:"command"`
	Shape     string   `json:"shape"`
	Count     int64    `json:"count"`
	// Problem and Cure are sentences.
	Problem string `json:"problem"`
	Cure    string `json:"cure"`
	// Lacks lists the fields of the shard key that the filter does not fix.
	Lacks []string `json:"lacks,omitempty"`
	// Code is MongoDB's, for a failure.
	Code int `json:"code,omitempty"`
	// Accepted is set if the list of accepted shapes has the shape. A failure is never accepted.
	Accepted bool `json:"accepted,omitempty"`
	// Line is what that list needs to accept it.
	Line string `json:"line,omitempty"`
	Origin
}

// An Origin helps to find operations in the application's code. Each list holds the first few.
type Origin struct {
	// Example is the first operation, with its values.
	Example      string   `json:"example"`
	Applications []string `json:"applications,omitempty"`
	Comments     []string `json:"comments,omitempty"`
	// CallSites are known only for the clients that package clustertest makes.
	CallSites []string `json:"callSites,omitempty"`
}

// Operations counts statements by their route.
type Operations struct {
	Total         int64 `json:"total"`
	Unsharded     int64 `json:"unsharded"`
	SingleShard   int64 `json:"singleShard"`
	MultiShard    int64 `json:"multiShard"`
	ScatterGather int64 `json:"scatterGather"`
	// Accepted counts those of ScatterGather whose shape is accepted.
	Accepted int64 `json:"accepted"`
}

// Transactions counts the committed ones. One that reaches two values of a shard key is multi-shard.
type Transactions struct {
	SingleShard int64 `json:"singleShard"`
	MultiShard  int64 `json:"multiShard"`
}

// A Refusal is a feature that the application used and Shardarium does not support.
type Refusal struct {
	Feature string `json:"feature"`
	Count   int64  `json:"count"`
	Origin
}

// A Stir is what was done to the cluster between the application's operations.
type Stir struct {
	// Seed repeats it, if the application sends the same operations in the same order.
	Seed  uint64 `json:"seed"`
	Steps int64  `json:"steps"`
	// Latest are the last few steps, oldest first.
	Latest []string `json:"latest"`
}
