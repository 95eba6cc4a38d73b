// Package reservoir keeps a uniform sample of a stream of unknown length, in order.
//
// Each position in the stream has a fixed, random-looking ticket. The sample is
// the items with the lowest tickets, as many as fit the limits, so it depends on
// nothing but the items' positions and sizes.
package reservoir

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/shardarium/shardarium/internal/splitmix"
)

// A Sampler is ready once its limits and its two functions are set.
type Sampler[T any] struct {
	MaxCount, MaxBytes int64
	ExpectedBytes      int64 // a guess at the stream's size, or 0
	Size               func(T) int
	Detach             func(T) T // copies an item out of the buffer that it shares with dropped ones

	Count, Bytes int64 // of the whole stream so far

	kept      []T
	keptBytes int64
	thinned   bool
	tickets   []uint64 // of kept, once thinned
	cutoff    uint64   // the lowest ticket that did not fit, once thinned
}

// Add offers the next items of the stream.
func (s *Sampler[T]) Add(items []T) {
	if len(s.kept)+len(items) > cap(s.kept) {
		s.kept = slices.Grow(s.kept, max(s.expectedMore(), len(s.kept), len(items)))
	}
	for _, item := range items {
		size := int64(s.Size(item))
		if !s.thinned {
			s.kept, s.keptBytes = append(s.kept, item), s.keptBytes+size
		} else if ticket := splitmix.Scramble(uint64(s.Count)); ticket < s.cutoff {
			s.kept, s.keptBytes = append(s.kept, s.Detach(item)), s.keptBytes+size
			s.tickets = append(s.tickets, ticket)
		}
		s.Count, s.Bytes = s.Count+1, s.Bytes+size
	}
	// A quarter of slack makes thinning rare.
	if !s.fits(int64(len(s.kept))*4/5, s.keptBytes*4/5) {
		s.thin()
	}
}

// expectedMore guesses how many items are still to be kept, so that a long slice is allocated once.
func (s *Sampler[T]) expectedMore() int {
	if s.Count < 100 || s.Bytes == 0 {
		return 0
	}
	total := float64(min(s.ExpectedBytes, s.MaxBytes)) / float64(s.Bytes) * float64(s.Count)
	return int(min(total, float64(s.MaxCount))*1.05) - len(s.kept)
}

// Finish returns the sample, in the order of the stream.
func (s *Sampler[T]) Finish() []T {
	if !s.fits(int64(len(s.kept)), s.keptBytes) {
		s.thin()
	}
	return s.kept
}

// fits always allows one item, so that a sample is never empty.
func (s *Sampler[T]) fits(count, bytes int64) bool {
	return count <= 1 || count <= s.MaxCount && bytes <= s.MaxBytes
}

func (s *Sampler[T]) thin() {
	first := !s.thinned
	if first {
		s.thinned, s.cutoff, s.tickets = true, math.MaxUint64, make([]uint64, len(s.kept))
		for i := range s.tickets {
			s.tickets[i] = splitmix.Scramble(uint64(i))
		}
	}
	s.cutoff, s.keptBytes = s.lowestLeftOut(), 0
	n := 0
	for i, item := range s.kept {
		if s.tickets[i] < s.cutoff {
			if first {
				item = s.Detach(item)
			}
			s.kept[n], s.tickets[n] = item, s.tickets[i]
			s.keptBytes += int64(s.Size(item))
			n++
		}
	}
	clear(s.kept[n:])
	s.kept, s.tickets = s.kept[:n], s.tickets[:n]
}

// lowestLeftOut finds the first ticket, counting upwards, that does not fit. It
// totals the tickets in buckets, so that only one bucket needs sorting.
func (s *Sampler[T]) lowestLeftOut() uint64 {
	const bucketBits = 8
	shift := max(0, bits.Len64(s.cutoff)-bucketBits)
	var buckets [1 << bucketBits]struct{ count, bytes int64 }
	for i, ticket := range s.tickets {
		buckets[ticket>>shift].count++
		buckets[ticket>>shift].bytes += int64(s.Size(s.kept[i]))
	}
	var count, bytes int64
	border := 0
	for ; s.fits(count+buckets[border].count, bytes+buckets[border].bytes); border++ {
		count, bytes = count+buckets[border].count, bytes+buckets[border].bytes
	}
	var members []int
	for i, ticket := range s.tickets {
		if int(ticket>>shift) == border {
			members = append(members, i)
		}
	}
	slices.SortFunc(members, func(a, b int) int { return cmp.Compare(s.tickets[a], s.tickets[b]) })
	for _, i := range members {
		count, bytes = count+1, bytes+int64(s.Size(s.kept[i]))
		if !s.fits(count, bytes) {
			return s.tickets[i]
		}
	}
	return s.cutoff
}
