package snapshot

import (
	"fmt"

	"github.com/shardarium/shardarium/internal/javascript"
	"github.com/shardarium/shardarium/shardkey"
)

// command fills a line for mongosh with names, numbers and keys, which stay data whatever they hold.
// It returns "" if one of them is missing, or has no form in JavaScript.
func command(format string, args ...any) string {
	expressions := make([]any, len(args))
	for i, arg := range args {
		var err error
		switch arg := arg.(type) {
		case shardkey.Key:
			expressions[i], err = javascript.Document(arg.Position())
		case shardkey.Pattern:
			expressions[i], err = javascript.Document(arg.Document())
		case int64:
			expressions[i] = fmt.Sprint(arg)
		default:
			expressions[i], err = javascript.String(fmt.Sprint(arg))
		}
		if err != nil || expressions[i] == `""` {
			return ""
		}
	}
	return fmt.Sprintf(format, expressions...)
}

// withBounds is command for a line that names a chunk, which a disguised snapshot cannot.
func (s *Snapshot) withBounds(format string, args ...any) string {
	if s.Disguised {
		return ""
	}
	return command(format, args...)
}
