package scene

// A Tone says how good a figure is. A page shows it by a sign as well as by colour.
type Tone string

// The tones. The zero one passes no judgement.
const (
	Good Tone = "good"
	Care Tone = "care"
	Bad  Tone = "bad"
)

// Load judges the share of some work that falls to one of so many shards. It is bad when it is nearer to
// everything than to an even share, and needs care from a quarter over that, and five points.
func Load(share float64, shards int) Tone {
	even := 1 / float64(shards)
	switch {
	case shards == 1:
		return ""
	case share > (1+even)/2:
		return Bad
	case share > 1.25*even && share > even+0.05:
		return Care
	}
	return Good
}

// Scatter judges the share of some queries that do not narrow the key.
func Scatter(share float64) Tone {
	switch {
	case share > 0.5:
		return Bad
	case share > 0.2:
		return Care
	}
	return Good
}

// Overloaded lists the lanes whose load is bad.
func Overloaded[N int64 | float64](loads []N) (lanes []int) {
	var total float64
	for _, load := range loads {
		total += float64(load)
	}
	for lane, load := range loads {
		if total > 0 && Load(float64(load)/total, len(loads)) == Bad {
			lanes = append(lanes, lane)
		}
	}
	return lanes
}
