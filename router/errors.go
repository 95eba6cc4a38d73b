package router

import (
	"errors"
	"fmt"
)

// A BatchError lists the documents or statements of a batch that were refused, in order.
// errors.Is and errors.As look at each of them.
type BatchError struct {
	Failures []Failure
}

// A Failure is the refusal of one document or statement.
type Failure struct {
	Index int // its position in the batch, from 0
	Err   error
}

// Error gives the first refusal, and counts the others.
func (e *BatchError) Error() string {
	if len(e.Failures) == 0 {
		return "the batch has no refusal"
	}
	first := e.Failures[0]
	if more := len(e.Failures) - 1; more > 0 {
		return fmt.Sprintf("batch index %d: %v; and %d more", first.Index, first.Err, more)
	}
	return fmt.Sprintf("batch index %d: %v", first.Index, first.Err)
}

// Unwrap returns each refusal.
func (e *BatchError) Unwrap() []error {
	errs := make([]error, len(e.Failures))
	for i, f := range e.Failures {
		errs[i] = f.Err
	}
	return errs
}

func (e *BatchError) add(index int, err error) {
	if err != nil {
		e.Failures = append(e.Failures, Failure{index, err})
	}
}

func (e *BatchError) orNil() error {
	if len(e.Failures) == 0 {
		return nil
	}
	return e
}

// soleFailure returns the refusal of a batch of one.
func soleFailure(err error) error {
	if batch, ok := errors.AsType[*BatchError](err); ok {
		return batch.Failures[0].Err
	}
	return err
}
