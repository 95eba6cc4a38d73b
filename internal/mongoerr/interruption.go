package mongoerr

import (
	"context"
	"errors"
	"fmt"
)

// Interruption gives a context's error, if there is one, MongoDB's code.
func Interruption(cause error) error {
	switch {
	case cause == nil:
		return nil
	case errors.Is(cause, context.DeadlineExceeded):
		return fmt.Errorf("%w: %w", New(MaxTimeMSExpired, "the operation ran out of time"), cause)
	}
	return fmt.Errorf("%w: %w", New(Interrupted, "the operation was interrupted"), cause)
}
