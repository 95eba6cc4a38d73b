// Package mongoerr holds the one error type of the library: MongoDB's code and
// name, with a message in our own words.
package mongoerr

import (
	"errors"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// An Error is a refusal as MongoDB would make it. errors.Is matches it against its [Code].
type Error struct {
	Code    Code
	Message string
	// Details holds the other fields of MongoDB's reply, such as a duplicate key's keyPattern and keyValue. It may be nil.
	Details bson.Raw

	blame Blame
}

// New returns an [Error] with a formatted message.
func New(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Unsupported refuses something that MongoDB has and the simulator lacks. The message names it.
func Unsupported(format string, args ...any) error {
	return New(CommandNotSupported, "%s is not supported by Shardarium", fmt.Sprintf(format, args...))
}

func (e *Error) Error() string { return fmt.Sprintf("%s (%s)", e.Message, e.Code.Error()) }

// Unwrap returns the code.
func (e *Error) Unwrap() error { return e.Code }

// CodeOf returns the first code in err's chain, or UnknownError if there is none.
func CodeOf(err error) Code {
	if code, ok := errors.AsType[Code](err); ok {
		return code
	}
	return UnknownError
}
