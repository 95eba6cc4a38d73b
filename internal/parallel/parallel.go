// Package parallel spreads independent jobs over the machine's cores, within one call.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Each calls job(0) to job(n-1), in no fixed order, and returns when all have.
// If a job panics, so does Each, on the caller's goroutine and once the others have ended.
func Each(n int, job func(i int)) {
	workers := min(n, runtime.GOMAXPROCS(0))
	if workers <= 1 {
		for i := range n {
			job(i)
		}
		return
	}
	var next atomic.Int64
	var fault atomic.Pointer[any]
	work := func() {
		defer func() {
			if cause := recover(); cause != nil {
				fault.CompareAndSwap(nil, new(cause))
			}
		}()
		for i := next.Add(1) - 1; i < int64(n); i = next.Add(1) - 1 {
			job(int(i))
		}
	}
	var helpers sync.WaitGroup
	for range workers - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
	if cause := fault.Load(); cause != nil {
		panic(*cause)
	}
}

// Runs cuts 0 to n into runs of the given length, and calls job for each as [Each] does.
func Runs(n, length int, job func(from, to int)) {
	if n <= length {
		job(0, n)
		return
	}
	Each((n+length-1)/length, func(i int) { job(i*length, min(n, (i+1)*length)) })
}
