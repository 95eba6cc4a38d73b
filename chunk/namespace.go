package chunk

import (
	"strings"
)

// A Namespace names a collection as "database.collection".
type Namespace string

// Database returns the part before the first dot.
func (ns Namespace) Database() string {
	database, _, _ := strings.Cut(string(ns), ".")
	return database
}

// Collection returns the part after the first dot.
func (ns Namespace) Collection() string {
	_, collection, _ := strings.Cut(string(ns), ".")
	return collection
}
