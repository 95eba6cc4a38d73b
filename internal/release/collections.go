package release

// Collections is how the options of collections and indexes differ.
type Collections struct {
	// CompoundWildcards is set if a wildcard index may have other fields, or descend.
	CompoundWildcards bool
	// HiddenConflicts is set if an index cannot be created again with hidden the other way.
	HiddenConflicts bool
}

var (
	collections80 = Collections{CompoundWildcards: true, HiddenConflicts: true}
	collections70 = Collections{CompoundWildcards: true}
	collections50 = Collections{}
)
