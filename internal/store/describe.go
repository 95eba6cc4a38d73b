package store

// An IndexScan is one index that a Scan read.
type IndexScan struct {
	Index IndexSpec
	// Bounds holds each field's intervals as explain prints them, in the order of reading.
	Bounds          [][]string
	Backward        bool
	Distinct        bool // it skipped from value to value
	Keys, Documents int
}

// IndexScans describes the plan and what it has read: one scan, one for each branch of an $or, or none for a collection scan.
func (s *Scan) IndexScans() []IndexScan {
	if s.plan.index == nil {
		return nil
	}
	branches := s.plan.branches
	if branches == nil {
		branches = []plan{s.plan}
	}
	var scans []IndexScan
	var before Work
	for i, p := range branches {
		after := s.work
		if i < len(s.branchEnds) {
			after = s.branchEnds[i]
		}
		scans = append(scans, IndexScan{
			Index: p.index.spec, Bounds: printBounds(p), Backward: p.backward, Distinct: p.distinctFields > 0,
			Keys: after.Keys - before.Keys, Documents: after.Documents - before.Documents,
		})
		before = after
	}
	return scans
}

func printBounds(p plan) [][]string {
	if p.point != nil {
		p = p.index.plan(Query{Filter: p.point})
	}
	printed := make([][]string, len(p.bounds))
	for i, intervals := range p.bounds {
		for j, interval := range intervals {
			text := interval.String()
			if p.index.fields[i].descending != p.backward {
				text = intervals[len(intervals)-1-j].Backward()
			}
			printed[i] = append(printed[i], text)
		}
	}
	return printed
}
