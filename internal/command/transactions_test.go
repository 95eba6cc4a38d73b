package command

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/shardarium/shardarium/internal/rawbson"
)

// numbered completes a command of a transaction, from its fields without their braces.
func numbered(txnNumber int, fields string) string {
	return fmt.Sprintf(`{%s, lsid: %s, txnNumber: %d, autocommit: false}`, fields, lsid, txnNumber)
}

const startsWriting = `update: "c", updates: [{q: {}, u: {$inc: {v: 1}}, multi: true}], startTransaction: true`

func TestAnotherRouterLearnsACommitsOutcomeAndCannotStartOne(t *testing.T) {
	r := newRig(t)
	other := rig{t, NewService(r.cluster.NewRouter())}
	const commit = `commitTransaction: 1, recoveryToken: {recoveryShardId: "shard0"}`

	r.shows(`{recoveryShardId: "shard0"}`, "t", numbered(1, startsWriting), "recoveryToken")
	other.refused("t", numbered(1, `find: "c"`), 251)
	other.refused("admin", numbered(1, `commitTransaction: 1`), 50940)
	r.ok("admin", numbered(1, commit))
	other.ok("admin", numbered(1, commit))

	r.ok("t", numbered(2, startsWriting))
	assert.Equal(t, `["TransientTransactionError"]`, rawbson.Format(other.run("admin", numbered(2, commit)).Lookup("errorLabels")))
	r.refused("admin", numbered(2, commit), 251)

	r.ok("t", numbered(3, startsWriting))
	other.ok("admin", numbered(3, `abortTransaction: 1`))
	r.shows("[1]", "t", `{distinct: "c", key: "v"}`, "values")
}

func TestEndingASessionAbortsItsTransaction(t *testing.T) {
	r := newRig(t)
	for i, end := range []string{
		`{endSessions: [` + lsid + `]}`, `{killSessions: [` + lsid + `]}`, `{killAllSessions: []}`,
		`{killAllSessionsByPattern: [{lsid: ` + lsid + `}]}`,
	} {
		r.ok("t", numbered(i, startsWriting))
		r.ok("admin", `{killSessions: [`+rawbson.Format(r.ok("admin", `{startSession: 1}`).Lookup("id"))+`]}`)
		r.ok("t", numbered(i, `find: "c"`))
		r.ok("admin", end)
		r.refused("admin", numbered(i, `commitTransaction: 1`), 251)
	}
}

func TestACursorEndsWithItsTransaction(t *testing.T) {
	r := newRig(t)
	id := r.ok("t", numbered(1, `find: "c", sort: {k: 1}, batchSize: 1, startTransaction: true`)).Lookup("cursor", "id").Int64()
	more := fmt.Sprintf(`getMore: %d, collection: "c", batchSize: 1`, id)
	r.ok("t", `{delete: "c", deletes: [{q: {}, limit: 0}]}`)
	r.shows(`[{_id: 1, k: 1}]`, "t", numbered(1, more), "cursor", "nextBatch")
	r.ok("admin", numbered(1, `commitTransaction: 1`))
	r.refused("t", "{"+more+"}", 256)
}

func TestAReadAtTheTimeOfASnapshot(t *testing.T) {
	r := newRig(t)
	at := r.ok("t", `{find: "c", readConcern: {level: "snapshot"}}`).Lookup("cursor", "atClusterTime")
	deleted := r.ok("t", `{delete: "c", deletes: [{q: {k: 1}, limit: 1}]}`).Lookup("operationTime")
	const read = `{find: "c", filter: {k: 1}, readConcern: {level: "snapshot", atClusterTime: %s}}`
	r.finds(`[{_id: 1, k: 1}]`, "t", fmt.Sprintf(read, rawbson.Format(at)))
	r.finds(`[]`, "t", fmt.Sprintf(read, rawbson.Format(deleted)))
	r.refused("t", fmt.Sprintf(read, "Timestamp(1, 1)"), 239)
	r.refused("t", fmt.Sprintf(read, "Timestamp(4000000000, 1)"), 72)
}

func TestATTLIndexMadeInATransactionExpiresDocuments(t *testing.T) {
	r := newRig(t)
	const index = `{key: {at: 1}, name: "at", expireAfterSeconds: 0}`
	r.ok("t", numbered(1, `createIndexes: "new", indexes: [`+index+`], startTransaction: true`))
	r.ok("t", numbered(1, `insert: "new", documents: [{at: ISODate("2001-01-01T00:00:00Z")}]`))
	r.ok("admin", numbered(1, `commitTransaction: 1`))
	r.cluster.Advance(time.Hour)
	r.finds(`[]`, "t", `{find: "new"}`)
}

func TestAViewTakesTheNameFromATransactionsNewCollection(t *testing.T) {
	r := newRig(t)
	r.ok("t", numbered(1, `insert: "new", documents: [{}], startTransaction: true`))
	r.ok("t", `{create: "new", viewOn: "c", pipeline: []}`)
	r.refused("admin", numbered(1, `commitTransaction: 1`), 112)
}
