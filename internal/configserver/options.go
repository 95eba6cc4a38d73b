package configserver

// CollectionOptions are what create and collMod set.
type CollectionOptions struct {
	// PreAndPostImages lets change streams see a document as it was before and after a change.
	PreAndPostImages bool
}
