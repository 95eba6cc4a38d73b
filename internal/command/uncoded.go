package command

import (
	"slices"

	"github.com/shardarium/shardarium/internal/mongoerr"
)

// An uncodedError is sent with only its message, as a few of MongoDB's oldest refusals are.
type uncodedError struct{ error }

func (e uncodedError) Unwrap() error { return e.error }

// withoutCode keeps err's code out of the reply, if it is one of these.
func withoutCode(err error, codes ...mongoerr.Code) error {
	if err != nil && slices.Contains(codes, mongoerr.CodeOf(err)) {
		return uncodedError{err}
	}
	return err
}
