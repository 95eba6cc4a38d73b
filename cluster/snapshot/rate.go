package snapshot

import (
	"fmt"
	"slices"
	"time"

	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/prose"
)

// rates say how many bytes a migration copies in a second.
type rates struct {
	usual  int64
	others []int64 // for the runs that give the range
	basis  string
}

// guessedRate stands in when the changelog has no migration. Real ones range from a few to some tens of MB a second.
const guessedRate = 10 << 20

func (s *Snapshot) ratesFor(o PlanOptions) rates {
	if o.MigrationRate != 0 {
		basis := fmt.Sprintf("A migration copies %s a second, as given.", bytesize.Format(o.MigrationRate))
		return rates{o.MigrationRate, []int64{o.MigrationRate}, basis}
	}
	recent := s.timedMigrations()
	if len(recent) == 0 {
		return rates{
			guessedRate,
			[]int64{guessedRate / 2, guessedRate * 2},
			fmt.Sprintf("The changelog has no migration to take a rate from, so the time is a guess, at %s a second.",
				bytesize.Format(guessedRate)),
		}
	}
	usual := rateOf(recent)
	// The older and the newer half tell how much the rate drifts.
	halves := []int64{rateOf(recent[:(len(recent)+1)/2]), rateOf(recent[len(recent)/2:])}
	return rates{usual, halves, fmt.Sprintf("A migration copies %s a second, as the changelog's last %s did.",
		bytesize.Format(usual), prose.Count(len(recent), "migration"))}
}

// timedMigrations returns the latest that copied something and were timed, oldest first.
func (s *Snapshot) timedMigrations() (timed []*Migration) {
	const most = 1000
	for _, c := range s.Collections {
		for i, m := range c.Migrations {
			if !m.Failed && m.Took > 0 && m.Size.Bytes > 0 && !c.isInternal() {
				timed = append(timed, &c.Migrations[i])
			}
		}
	}
	slices.SortStableFunc(timed, func(a, b *Migration) int { return a.Ended.Compare(b.Ended) })
	return timed[max(0, len(timed)-most):]
}

func rateOf(migrations []*Migration) int64 {
	var bytes float64
	var took time.Duration
	for _, m := range migrations {
		bytes, took = bytes+float64(m.Size.Bytes), took+min(m.Took, 24*time.Hour)
	}
	return max(int64(bytes/took.Seconds()), 1)
}
