package configdb

import (
	"fmt"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/rawbson"
)

// An Entry is a document of config.changelog or config.actionlog. Both are capped, so old entries are lost.
type Entry struct {
	ID         string    `bson:"_id"`
	Server     string    `bson:"server"`
	Shard      string    `bson:"shard"` // the shard that wrote it, or "config"
	ClientAddr string    `bson:"clientAddr"`
	Time       time.Time `bson:"time"`
	What       string    `bson:"what"`
	Namespace  string    `bson:"ns"`
	Details    bson.Raw  `bson:"details,omitempty"` // a [Move], a [Round], or another form; MongoDB never omits it
}

// An entry's ID is its server, its time in that server's own zone, and an ObjectId.
const idTime = "2006-01-02T15:04:05.000-07:00"

// EntryID returns the ID of an entry.
func EntryID(server string, at time.Time, id bson.ObjectID) string {
	return server + "-" + at.Format(idTime) + "-" + id.Hex()
}

// ZoneOffset returns how far ahead of UTC the clock of an entry's server was. Nothing else in a dump tells that.
func ZoneOffset(entryID string) (time.Duration, bool) {
	end := strings.LastIndexByte(entryID, '-')
	at, err := time.Parse(idTime, entryID[max(end-len(idTime), 0):max(end, 0)])
	_, seconds := at.Zone()
	return time.Duration(seconds) * time.Second, err == nil
}

// The entries of a migration, in the order in which they are written, and that of a round of the balancer.
const (
	MoveStart     = "moveChunk.start"
	MoveTo        = "moveChunk.to" // the recipient's steps
	MoveCommit    = "moveChunk.commit"
	MoveError     = "moveChunk.error"
	MoveFrom      = "moveChunk.from" // the donor's steps
	BalancerRound = "balancer.round"
)

// The notes that end a migration's steps.
const (
	Success = "success"
	Aborted = "aborted"
)

// A Move is the details of any of a migration's entries.
type Move struct {
	Min, Max bson.Raw
	From, To string
	Counts   *Counts // of a commit

	// The rest is in the entries of the donor and the recipient, which have StepCount above zero.
	Steps      []time.Duration // as many as were completed
	StepCount  int             // 6 for a donor; 8 for a recipient, or 7 on 5.0
	BoundsLead bool            // the bounds stand before the steps, as on 5.0
	Note       string
	Error      string
}

// Counts says what a migration copied.
type Counts struct{ Cloned, ClonedBytes, Catchup, Steady int64 }

// Took returns the sum of the steps.
func (m Move) Took() (total time.Duration) {
	for _, step := range m.Steps {
		total += step
	}
	return total
}

func (m Move) encode() bson.Raw {
	b := bsoncore.NewDocumentBuilder()
	bounds := func() { b.AppendDocument("min", m.Min).AppendDocument("max", m.Max) }
	if m.StepCount == 0 {
		bounds()
		b.AppendString("from", m.From).AppendString("to", m.To)
		if c := m.Counts; c != nil {
			b.StartDocument("counts").AppendInt64("cloned", c.Cloned).AppendInt64("clonedBytes", c.ClonedBytes).
				AppendInt64("catchup", c.Catchup).AppendInt64("steady", c.Steady).FinishDocument()
		}
		return bson.Raw(b.Build())
	}
	if m.BoundsLead {
		bounds()
	}
	for i, step := range m.Steps {
		b.AppendInt32(fmt.Sprintf("step %d of %d", i+1, m.StepCount), int32(min(step.Milliseconds(), 1<<31-1)))
	}
	if !m.BoundsLead {
		bounds()
	}
	b.AppendString("to", m.To).AppendString("from", m.From).AppendString("note", m.Note)
	if m.Error != "" {
		b.AppendString("errmsg", m.Error)
	}
	return bson.Raw(b.Build())
}

// read takes what it can. A log only informs estimates, so an odd entry is no reason to refuse a dump.
func (m *Move) read(doc bson.Raw) {
	for name, v := range rawbson.Elements(doc) {
		switch string(name) {
		case "min":
			m.Min, _ = v.DocumentOK()
		case "max":
			m.Max, _ = v.DocumentOK()
		case "from":
			m.From, _ = v.StringValueOK()
		case "to":
			m.To, _ = v.StringValueOK()
		case "note":
			m.Note, _ = v.StringValueOK()
		case "errmsg":
			m.Error, _ = v.StringValueOK()
		case "counts":
			counts, _ := v.DocumentOK()
			count := func(name string) int64 {
				n, _ := rawbson.Lookup(counts, name).AsInt64OK()
				return n
			}
			m.Counts = &Counts{count("cloned"), count("clonedBytes"), count("catchup"), count("steady")}
		default:
			m.readStep(string(name), v)
		}
	}
}

func (m *Move) readStep(name string, v bson.RawValue) {
	milliseconds, isNumber := v.AsInt64OK()
	if !isNumber || !strings.HasPrefix(name, "step ") {
		return
	}
	if len(m.Steps) == 0 {
		m.BoundsLead = m.Min != nil
		_, _ = fmt.Sscanf(name, "step 1 of %d", &m.StepCount)
	}
	m.Steps = append(m.Steps, time.Duration(milliseconds)*time.Millisecond)
}

// A Round is the details of an entry of config.actionlog. A round that found nothing to do leaves none.
type Round struct {
	ExecutionTimeMillis int32 `bson:"executionTimeMillis"`
	// 5.0 spells the flag with one r, and later versions with two.
	ErrorOccured  *bool  `bson:"errorOccured,omitempty"`
	ErrorOccurred *bool  `bson:"errorOccurred,omitempty"`
	Error         string `bson:"errmsg,omitempty"`

	// The rest is absent after an error.
	CandidateChunks               *int32      `bson:"candidateChunks,omitempty"`
	ChunksMoved                   *int32      `bson:"chunksMoved,omitempty"`
	CandidateUnshardedCollections *int32      `bson:"candidateUnshardedCollections,omitempty"` // 8.0
	UnshardedCollectionsMoved     *int32      `bson:"unshardedCollectionsMoved,omitempty"`     // 8.0
	ImbalancedCachedCollections   *int32      `bson:"imbalancedCachedCollections,omitempty"`   // 7.0 and 8.0
	Times                         *RoundTimes `bson:"times,omitempty"`                         // 7.0 and 8.0
}

// RoundTimes says where a round's time went.
type RoundTimes struct {
	SelectionTimeMillis int64 `bson:"selectionTimeMillis"`
	ThrottleTimeMillis  int64 `bson:"throttleTimeMillis"`
	MigrationTimeMillis int64 `bson:"migrationTimeMillis"`
}
