package release

import "github.com/shardarium/shardarium/internal/mongoerr"

// Collections is how the options of collections and indexes differ.
type Collections struct {
	// CompoundWildcards is set if a wildcard index may have other fields, or descend.
	CompoundWildcards bool
	// HiddenConflicts is set if an index cannot be created again with hidden the other way.
	HiddenConflicts bool
	// IndexesGainTTL is set if collMod can give a TTL to an index that has none.
	IndexesGainTTL bool

	// CappedUnit, if above 1, is what a capped collection's size is rounded up to a multiple of.
	CappedUnit int64
	// CappedIsRigid is set if a capped collection's documents can neither be deleted nor change in size.
	CappedIsRigid bool
	// CappedRefusesTTL is set if a capped collection cannot have a TTL index.
	CappedRefusesTTL bool

	// CollModRepliesOnce is set if collMod does not list each shard's answer. Where it does,
	// CollModRepeatsUnsharded is set if the one answer for an unsharded collection also stands at the top.
	CollModRepliesOnce, CollModRepeatsUnsharded bool

	// The codes that refuse a view with a collection's name, to rename a view, and to
	// rename a collection to a view's name.
	ViewOverCollectionCode, RenameViewCode, RenameOntoViewCode mongoerr.Code
}

var collections80 = Collections{
	CompoundWildcards: true, HiddenConflicts: true, IndexesGainTTL: true, CollModRepliesOnce: true,
	ViewOverCollectionCode: mongoerr.NamespaceExists,
	RenameViewCode:         mongoerr.CommandNotSupportedOnView,
	RenameOntoViewCode:     mongoerr.NamespaceExists,
}

var collections70 = Collections{
	CompoundWildcards: true, IndexesGainTTL: true, CappedRefusesTTL: true, CollModRepeatsUnsharded: true,
	ViewOverCollectionCode: mongoerr.NamespaceExists,
	RenameViewCode:         mongoerr.CommandNotSupportedOnView,
	RenameOntoViewCode:     mongoerr.NamespaceExists,
}

var collections50 = Collections{
	CappedUnit: 256, CappedIsRigid: true,
	ViewOverCollectionCode: 17399,
	RenameViewCode:         mongoerr.NamespaceNotFound,
	RenameOntoViewCode:     mongoerr.CommandNotSupportedOnView,
}
