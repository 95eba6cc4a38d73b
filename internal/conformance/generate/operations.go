package generate

import "strconv"

// operate spreads a collection over the shards for each of the keys, and writes
// so many cases of one read, then so many of a few writes.
func operate(s *script, keys [][]string, reads, writes int) {
	for i, key := range keys {
		c := newCollection(s, "c"+strconv.Itoa(i), key)
		s.begin("%s: lay out", c)
		c.shard(s, 14)
		for range s.Shards + 1 {
			c.split(s)
		}
		// One chunk to each other shard leaves shard0 with several, not always neighbours.
		for shard, chunk := range s.Perm(len(c.chunks))[:s.Shards-1] {
			c.move(s, chunk, shard+1)
		}
		c.checkChunks(s)
		for n := range reads {
			s.begin("%s: read %d", c, n)
			c.read(s)
		}
		for n := range writes {
			s.begin("%s: writes %d", c, n)
			c.write(s)
		}
	}
}
