package cluster_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/router"
	"github.com/shardarium/shardarium/shardkey"
)

// bank has the accounts 1 and 2 on shard0, 101 on shard1 and 201 on shard2, each holding 100.
func bank(t testing.TB, options cluster.Options) (*cluster.Cluster, *cluster.Collection) {
	c, accounts := byHand(t, options)
	for _, k := range []int{1, 2, 101, 201} {
		_, err := accounts.InsertOne(d("_id", k, "k", k, "cash", 100))
		require.NoError(t, err)
	}
	return c, accounts
}

func credit(accounts *cluster.Collection, k, amount int) error {
	_, err := accounts.UpdateOne(d("k", k), d("$inc", d("cash", amount)))
	return err
}

func cash(t testing.TB, accounts *cluster.Collection) (amounts []int32) {
	t.Helper()
	for _, doc := range find(t, accounts, nil) {
		amounts = append(amounts, doc.Lookup("cash").Int32())
	}
	return amounts
}

// transfer opens a transaction that moves 30 from shard0, its coordinator, to shard1.
func transfer(t testing.TB, c *cluster.Cluster, accounts *cluster.Collection) *cluster.Transaction {
	t.Helper()
	tx := c.StartTransaction()
	require.NoError(t, credit(accounts.In(tx), 1, -30))
	require.NoError(t, credit(accounts.In(tx), 101, 30))
	return tx
}

var (
	untouched   = []int32{100, 100, 100, 100}
	transferred = []int32{70, 100, 130, 100}
)

func TestAnElectionAbortsACommitOnlyUntilItHasPrepared(t *testing.T) {
	phases := []cluster.TransactionPhase{
		cluster.TransactionOpen, cluster.TransactionPreparing, cluster.TransactionDeciding, cluster.TransactionCommitting,
	}
	for _, phase := range phases {
		for _, victim := range []cluster.ShardID{"shard0", "shard1"} {
			t.Run(fmt.Sprint(phase, " ", victim), func(t *testing.T) {
				c, accounts := bank(t, cluster.Options{})
				tx := transfer(t, c, accounts)
				for tx.Status().Phase < phase {
					_, err := tx.Step()
					require.NoError(t, err)
				}
				require.NoError(t, c.StopPrimary(victim))
				status, err := tx.Commit()
				if phase <= cluster.TransactionPreparing {
					require.ErrorIs(t, err, cluster.ErrNoSuchTransaction)
					assert.True(t, cluster.HasLabel(err, cluster.TransientTransactionError))
					assert.Equal(t, untouched, cash(t, accounts))
					return
				}
				require.NoError(t, err)
				assert.Equal(t, "transaction 1 committed (twoPhaseCommit): reached [shard0 shard1], wrote [shard0 shard1]", status.String())
				assert.Equal(t, transferred, cash(t, accounts))
			})
		}
	}
}

func TestAPreparedTransactionHoldsItsDocumentsWhileTheCoordinatorIsDown(t *testing.T) {
	c, accounts := bank(t, cluster.Options{})
	tx := transfer(t, c, accounts)
	require.NoError(t, tx.StartCommit())
	phase, err := tx.Step()
	require.NoError(t, err)
	require.Equal(t, cluster.TransactionDeciding, phase)
	require.NoError(t, c.Stop("shard0"))

	_, err = tx.Commit()
	assert.True(t, cluster.HasLabel(err, cluster.UnknownTransactionCommitResult), err)
	c.Advance(time.Hour)
	require.Error(t, tx.Abort())
	require.ErrorIs(t, credit(accounts, 101, 1), cluster.Code(262))

	require.NoError(t, c.Start("shard0"))
	require.NoError(t, credit(accounts, 101, 1)) // it waits for the election, and then for the commit
	assert.Equal(t, []int32{70, 100, 131, 100}, cash(t, accounts))
}

func TestAWriteWaitsForATransactionAndGoesOnWhereItStopped(t *testing.T) {
	for name, test := range map[string]struct {
		write func(*cluster.Collection) (int64, error)
		n     int64
		want  []int32
	}{
		"update of many": {func(accounts *cluster.Collection) (int64, error) {
			result, err := accounts.UpdateMany(nil, d("$inc", d("cash", 1)))
			return result.Modified, err
		}, 5, []int32{101, 101, 131, 8, 101}},
		"insert of many": {func(accounts *cluster.Collection) (int64, error) {
			docs := []bson.D{d("_id", 3, "k", 3, "cash", 3), d("_id", 102, "k", 102, "cash", 4), d("_id", 300, "k", 300, "cash", 5)}
			result, err := accounts.InsertMany(docs, cluster.InsertOptions{Unordered: true})
			assert.ErrorIs(t, err, cluster.ErrDuplicateKey)
			return int64(result.Inserted), nil
		}, 2, []int32{100, 100, 3, 130, 7, 100, 5}},
		"upsert": {func(accounts *cluster.Collection) (int64, error) {
			result, err := accounts.UpdateOne(d("_id", 102, "k", 102), d("$inc", d("cash", 1)), cluster.UpdateOptions{Upsert: true})
			return result.Modified, err
		}, 1, []int32{100, 100, 130, 8, 100}},
		"change of key": {func(accounts *cluster.Collection) (int64, error) {
			result, err := accounts.UpdateOne(d("k", 101), d("$set", d("k", 250)))
			return result.Modified, err
		}, 1, []int32{100, 100, 130, 7, 100}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, accounts := bank(t, cluster.Options{})
				tx := c.StartTransaction()
				require.NoError(t, credit(accounts.In(tx), 101, 30))
				_, err := accounts.In(tx).InsertOne(d("_id", 102, "k", 102, "cash", 7))
				require.NoError(t, err)

				var writer sync.WaitGroup
				writer.Go(func() {
					n, err := test.write(accounts)
					assert.NoError(t, err)
					assert.Equal(t, test.n, n)
				})
				synctest.Wait()
				require.NoError(t, c.MoveChunk(ns, d("k", 1), "shard2")) // what it has written moves meanwhile
				_, err = tx.Commit()
				require.NoError(t, err)
				writer.Wait()
				assert.Equal(t, test.want, cash(t, accounts))
			})
		})
	}
}

func TestAnAbandonedTransactionEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, accounts := bank(t, cluster.Options{})
		tx := transfer(t, c, accounts)
		require.ErrorIs(t, credit(accounts.With(cluster.CallOptions{MaxTime: time.Second}), 1, 1), cluster.Code(50))
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		require.ErrorIs(t, credit(accounts.With(cluster.CallOptions{Context: ctx}), 1, 1), context.Canceled)

		c.Advance(45 * time.Second)
		began := time.Now()
		require.NoError(t, accounts.Drop())
		assert.Equal(t, 15*time.Second, time.Since(began))
		require.ErrorIs(t, tx.Status().Err, cluster.Code(290))

		tx = c.StartTransaction()
		c.Advance(time.Minute)
		assert.Equal(t, cluster.TransactionAborted, tx.Status().Phase)
	})
}

func TestALiveApplicationsTransactionDelaysAMigration(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, accounts := bank(t, cluster.Options{Clock: time.Now})
		tx := transfer(t, c, accounts)
		require.ErrorIs(t, c.MoveChunk(ns, d("k", 101), "shard2"), cluster.ErrLockTimeout)

		time.AfterFunc(100*time.Millisecond, func() {
			assert.ErrorIs(t, credit(accounts.In(c.StartTransaction()), 101, 1), cluster.ErrLockTimeout)
			_, err := tx.Commit()
			assert.NoError(t, err)
		})
		require.NoError(t, c.MoveChunk(ns, d("k", 101), "shard2"))
		assert.Equal(t, transferred, cash(t, accounts))
	})
}

func TestTheBalancerGoesOnOnceATransactionHasEnded(t *testing.T) {
	c, accounts := bank(t, cluster.Options{})
	transfer(t, c, accounts)
	_, err := c.RemoveShard("shard1")
	require.NoError(t, err)
	require.NoError(t, c.StartBalancer())
	c.Advance(time.Hour)
	require.NoError(t, c.Settle())
	for _, ch := range accounts.Chunks() {
		assert.NotEqualValues(t, "shard1", ch.Shard)
	}
}

func TestConcurrentTransfersKeepTheirTotal(t *testing.T) {
	c, accounts := bank(t, cluster.Options{})
	var clients sync.WaitGroup
	for _, from := range []int{1, 2, 101} {
		clients.Go(func() {
			for done := 0; done < 50; {
				tx := c.StartTransaction()
				err := credit(accounts.In(tx), from, -1)
				runtime.Gosched()
				if err == nil {
					err = credit(accounts.In(tx), 201, 1)
				}
				if err == nil {
					_, err = tx.Commit()
				}
				if cluster.HasLabel(err, cluster.TransientTransactionError) {
					continue
				}
				assert.NoError(t, err)
				done++
			}
		})
	}
	for range 50 {
		_, err := accounts.UpdateMany(nil, d("$inc", d("cash", 10)))
		require.NoError(t, err)
	}
	clients.Wait()
	assert.Equal(t, []int32{550, 550, 550, 750}, cash(t, accounts))
}

func TestAMigrationCannotBringAnIDThatATransactionHasTaken(t *testing.T) {
	c, accounts := bank(t, cluster.Options{})
	tx := c.StartTransaction()
	_, err := accounts.In(tx).InsertOne(d("_id", 101, "k", 250, "cash", 1))
	require.NoError(t, err)
	require.ErrorIs(t, c.MoveChunk(ns, d("k", 101), "shard2"), cluster.ErrOperationFailed)
	_, err = tx.Commit()
	require.NoError(t, err)
	assert.EqualValues(t, 5, count(t, accounts, nil))
}

func TestAKeptSnapshotOutlastsWritesAndMigrations(t *testing.T) {
	c, accounts := bank(t, cluster.Options{OrphanDelay: cluster.NoDelay})
	then := accounts.With(cluster.CallOptions{AtClusterTime: c.KeepSnapshot()})
	_, err := transfer(t, c, accounts).Commit()
	require.NoError(t, err)
	require.NoError(t, c.MoveChunk(ns, d("k", 201), "shard0"))
	assert.Equal(t, untouched, cash(t, then))
	require.ErrorIs(t, credit(then, 1, 1), cluster.ErrInvalidOptions)

	c.Advance(5 * time.Minute)
	_, err = then.Find(nil)
	require.ErrorIs(t, err, cluster.Code(239))
}

func TestANewSnapshotFindsACollectionThatHasMoved(t *testing.T) {
	c, _ := bank(t, cluster.Options{})
	plain := c.Collection("t.plain")
	_, err := plain.InsertOne(d("cash", 1))
	require.NoError(t, err)
	before := c.KeepSnapshot()
	require.NoError(t, c.MovePrimary("t", "shard1"))
	_, err = plain.With(cluster.CallOptions{AtClusterTime: before}).Find(nil)
	require.ErrorIs(t, err, cluster.Code(246))
	assert.Equal(t, []int32{1}, cash(t, plain.With(cluster.CallOptions{AtClusterTime: c.KeepSnapshot()})))
}

func TestASnapshotIsRefusedACollectionWhoseDocumentsItHasLost(t *testing.T) {
	const plain = "t.plain"
	for name, change := range map[string]struct {
		ns string
		do func(*cluster.Cluster) error
	}{
		"rename":      {ns, func(c *cluster.Cluster) error { return c.RenameCollection(ns, "t.other") }},
		"unshard":     {ns, func(c *cluster.Cluster) error { return c.UnshardCollection(ns) }},
		"movePrimary": {plain, func(c *cluster.Cluster) error { return c.MovePrimary("t", "shard1") }},
		"reshard": {ns, func(c *cluster.Cluster) error {
			_, err := c.ReshardCollection(ns, shardkey.MustParse(`{_id: 1}`), cluster.ReshardOptions{InitialChunks: 1})
			return err
		}},
		"$out": {plain, func(c *cluster.Cluster) error {
			_, err := c.Collection("t.none").Aggregate([]bson.D{d("$out", "plain")})
			return err
		}},
	} {
		t.Run(name, func(t *testing.T) {
			// The documents' clock stands still, so that the snapshot outlasts a rewrite.
			c, _ := byHand(t, cluster.Options{Clock: func() time.Time { return time.Unix(1e9, 0) }})
			col := c.Collection(change.ns)
			load(t, col, 0, 3, 0, rising)
			before := c.KeepSnapshot()
			_, err := col.DeleteMany(nil)
			require.NoError(t, err)
			require.NoError(t, change.do(c))

			_, err = col.With(cluster.CallOptions{AtClusterTime: before}).Find(nil)
			require.ErrorIs(t, err, cluster.Code(246), "it must not find the collection empty")
			assert.Empty(t, find(t, col.With(cluster.CallOptions{AtClusterTime: c.KeepSnapshot()}), nil))
		})
	}
}

func TestASnapshotCostsTheSameAtAnySize(t *testing.T) {
	allocated := func(size int) uint64 {
		c, col := byHand(t, cluster.Options{})
		load(t, col, 0, size, 0, rising)
		round := func() {
			tx := c.StartTransaction(cluster.TransactionOptions{Snapshot: true})
			require.NoError(t, credit(col, 300, 1))
			require.NoError(t, credit(col.In(tx), 301, 1))
			require.NoError(t, tx.Abort())
		}
		round()
		least := ^uint64(0) // a round may begin a new block of documents
		for range 5 {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			round()
			runtime.ReadMemStats(&after)
			least = min(least, after.TotalAlloc-before.TotalAlloc)
		}
		return least
	}
	assert.Less(t, allocated(50_000), 2*allocated(500))
}

func TestATransactionIsRefusedPastItsSize(t *testing.T) {
	c, accounts := bank(t, cluster.Options{})
	tx := c.StartTransaction()
	doc, err := bson.Marshal(d("k", 1, "pad", strings.Repeat("x", 15*mb)))
	require.NoError(t, err)
	written := 0
	for ; err == nil; written++ {
		_, err = accounts.In(tx).InsertOne(bson.Raw(doc))
	}
	require.ErrorIs(t, err, cluster.Code(388))
	assert.Equal(t, 256/15+1, written)
	assert.Equal(t, untouched, cash(t, accounts))
}

func TestObserversSeeATransactionsStatementsAndItsEnd(t *testing.T) {
	c, accounts := bank(t, cluster.Options{})
	var seen []string
	mongos := router.Of(c.Router())
	mongos.Observe(func(op *router.Operation) { seen = append(seen, fmt.Sprint(op.Command, " ", op.Transaction)) })
	mongos.ObserveTransactions(func(s router.TransactionStatus) { seen = append(seen, fmt.Sprint(s.Phase, " ", s.ID)) })
	tx := transfer(t, c, accounts)
	require.NoError(t, credit(accounts, 2, 1))
	_, err := tx.Commit()
	require.NoError(t, err)
	c.StartTransaction()
	c.Advance(time.Minute)
	assert.Equal(t, []string{"update 1", "update 1", "update 0", "committed 1", "aborted 2"}, seen)
}

func TestARetryIsNeverRunTwice(t *testing.T) {
	c, accounts := bank(t, cluster.Options{})
	numbered := func(n int64) *cluster.Collection {
		return accounts.With(cluster.CallOptions{Retry: &cluster.WriteID{Number: n}})
	}
	require.NoError(t, credit(numbered(1), 1, 1))
	require.NoError(t, c.StopPrimary("shard0"))
	require.NoError(t, credit(numbered(1), 1, 1))
	require.NoError(t, c.MoveChunk(ns, d("k", 1), "shard2"))
	require.NoError(t, credit(numbered(1), 1, 1))
	require.NoError(t, c.MoveChunk(ns, d("k", 201), "shard0"))
	require.NoError(t, credit(numbered(2), 2, 1))
	require.NoError(t, credit(numbered(2), 201, 1)) // a retry, by its number

	require.ErrorIs(t, credit(numbered(1), 1, 1), cluster.Code(225))
	require.NoError(t, c.MoveChunk(ns, d("k", 1), "shard1"))
	require.ErrorIs(t, credit(numbered(1), 1, 1), cluster.Code(217))
	assert.Equal(t, []int32{101, 101, 100, 100}, cash(t, accounts))
}

func TestAForkCountsAnOpenTransactionAsAborted(t *testing.T) {
	c, err := cluster.New(cluster.Options{})
	require.NoError(t, err)
	_, err = c.Collection("bank.accounts").In(c.StartTransaction()).InsertOne(bson.M{"_id": 1})
	require.NoError(t, err)

	counts := deployment.Of(c.Fork()).Transactions.Counts()
	assert.EqualValues(t, 1, counts.Started)
	assert.EqualValues(t, 1, counts.Aborted)
	assert.Zero(t, deployment.Of(c).Transactions.Counts().Aborted)
}
