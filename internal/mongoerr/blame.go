package mongoerr

import (
	"errors"
	"fmt"
	"strings"
)

// A Blame names the rule of sharding behind an error. The operation would not have met it on an unsharded collection.
// A code cannot tell this, since MongoDB uses the same ones for other mistakes.
type Blame int

// The rules of sharding that refuse an operation.
const (
	NotSharding     Blame = iota
	UniqueIndex           // a unique index must begin with the shard key
	WriteWithoutKey       // some writes must name the shard key
	KeyChange             // only some updates may change it
	BadKeyValue           // it must be one value, which some chunk holds
	NeedsUnsharded        // some stages and commands refuse a sharded collection
)

// New is the package's [New], for an error that the rule is to blame for.
func (b Blame) New(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...), blame: b}
}

// BlameOf returns the rule of sharding that caused an error, or NotSharding.
func BlameOf(err error) Blame {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.blame
	}
	return NotSharding
}

// UnsupportedFeature returns what an error says that the simulator lacks, if it says that.
func UnsupportedFeature(err error) (feature string, is bool) {
	e, ok := errors.AsType[*Error](err)
	if !ok || e.Code != CommandNotSupported && e.Code != CommandNotFound {
		return "", false
	}
	feature, _, is = strings.Cut(e.Message, " is not supported by Shardarium")
	return feature, is
}
