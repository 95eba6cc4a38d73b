package shardkey

// A Span is the keys from Min to Max. Unlike a chunk's range it includes both ends, as MongoDB's routing does.
type Span struct{ Min, Max Key }

// String prints a span as [{age: 25}, {age: 35}], or as its key if it has only one.
func (s Span) String() string {
	if s.Min.Compare(s.Max) == 0 {
		return s.Min.String()
	}
	return "[" + s.Min.String() + ", " + s.Max.String() + "]"
}
