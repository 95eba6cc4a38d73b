package expr

import "github.com/shardarium/shardarium/internal/mongoerr"

// A failure is the panic that carries an error up to Compile or Eval.
type failure struct{ err error }

// refusal makes a failure with one of MongoDB's codes.
func refusal(code mongoerr.Code, format string, args ...any) failure {
	return failure{mongoerr.New(code, format, args...)}
}

// raise ends the compilation or the evaluation with an error.
func raise(code mongoerr.Code, format string, args ...any) { panic(refusal(code, format, args...)) }

// check raises err, if there is one.
func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// must returns a result, or raises its error.
func must[T any](result T, err error) T {
	check(err)
	return result
}

// catch is deferred to turn a failure into an error. Any other panic goes on.
func catch(err *error) {
	switch caught := recover().(type) {
	case nil:
	case failure:
		*err = caught.err
	default:
		panic(caught)
	}
}
