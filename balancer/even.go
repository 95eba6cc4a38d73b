package balancer

// thresholdChunks is the gap, in chunk sizes, at which 8.0 acts. A range may be
// up to two chunk sizes, so a smaller gap could be made worse by moving one.
const thresholdChunks = 3

// A pairing names the next donor and recipient of a zone, or says why there are none.
type pairing func() (from, to *member, stay Stay)

// even moves a zone's chunks between one pair of shards after another. If it
// moves none, it records why.
func (r *round) even(zone string, next pairing) {
	for moved := false; ; moved = true {
		from, to, stay := next()
		if stay.Cause == "" {
			if c, ok := r.placement.Lowest(from.Name, zone); ok {
				r.move(c, from, to, Imbalance)
				continue
			}
			stay = r.whyNoChunk(from, zone)
		}
		if !moved {
			stay.Zone = zone
			r.plan.Stays = append(r.plan.Stays, stay)
		}
		return
	}
}

func (r *round) whyNoChunk(from *member, zone string) Stay {
	for group := range r.placement.Groups(from.Name) {
		if group.Zone == zone {
			return Stay{Cause: OnlyJumbo, Shard: from.Name, Chunks: group.Jumbo}
		}
	}
	return Stay{Cause: NothingToGive, Shard: from.Name}
}

// evenBytes is 8.0's rule. The donor is the zone's fullest free shard. If that
// has nothing to give, the next fullest is not asked.
func (r *round) evenBytes(zones []string) {
	for _, zone := range zones {
		total, shards := r.weigh(zone)
		mean := total / max(1, shards)
		r.even(zone, func() (from, to *member, stay Stay) {
			from, to = r.fullest(zone), r.recipient(zone)
			if to == nil || to == from {
				return nil, nil, noRecipient(to)
			}
			stay = Stay{Shard: from.Name, Other: to.Name, Gap: from.load - to.load}
			if threshold := thresholdChunks * r.ChunkSize; stay.Gap < threshold {
				stay.Cause, stay.Threshold = WithinThreshold, threshold
			} else if from.load <= mean || to.load >= mean {
				stay.Cause, stay.Threshold = SameSideOfMean, mean
			}
			return from, to, stay
		})
	}
}

func noRecipient(from *member) Stay {
	if from == nil {
		return Stay{Cause: NoRecipient}
	}
	return Stay{Cause: NoRecipient, Shard: from.Name}
}

// A share is the number of chunks that a shard has of one zone.
type share struct {
	*member
	chunks int64
}

// evenCounts is 5.0's rule. Donors are compared by their chunks of the zone, but
// recipients by all their chunks; and the mean for chunks outside every zone is
// that of all chunks.
func (r *round) evenCounts(zones []string) {
	shares := r.shares()
	for _, zone := range zones {
		total := int64(r.Table.Len())
		if zone != "" {
			total = 0
			for _, s := range shares[zone] {
				total += s.chunks
			}
		}
		_, shards := r.weigh(zone)
		shards = max(1, shards)
		mean := (2*total + shards) / (2 * shards) // to the nearest, halves up
		r.even(zone, func() (from, to *member, stay Stay) {
			if to = r.recipient(zone); to == nil {
				return nil, nil, noRecipient(nil)
			}
			most, least := r.extremes(shares[zone], to)
			stay = Stay{Shard: most.Name, Other: to.Name, Gap: most.chunks - least.chunks, Threshold: mean}
			if most.chunks <= mean || least.chunks >= mean {
				stay.Cause = CountsEven
			}
			return most.member, to, stay
		})
	}
}

// extremes returns the largest share of a free shard, and the recipient's share.
func (r *round) extremes(shares []share, to *member) (most, least share) {
	if r.Zones.Len() == 0 {
		from := r.fullest("")
		return share{from, from.load}, share{to, to.load}
	}
	most, least = share{member: to}, share{member: to}
	for _, s := range shares {
		if s.member == to {
			least = s
		}
		if r.isFree(s.member) && (s.chunks > most.chunks || s.chunks == most.chunks && r.lot(s.member) > r.lot(most.member)) {
			most = s
		}
	}
	return most, least
}

// shares lists who has how much of each zone. It is nil if there are no zones.
func (r *round) shares() map[string][]share {
	if r.Zones.Len() == 0 {
		return nil
	}
	shares := map[string][]share{}
	for i := range r.members {
		m := &r.members[i]
		for group := range r.placement.Groups(m.Name) {
			shares[group.Zone] = append(shares[group.Zone], share{m, int64(group.Chunks)})
		}
	}
	return shares
}
