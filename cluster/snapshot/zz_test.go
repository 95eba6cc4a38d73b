package snapshot

import (
	"github.com/shardarium/shardarium/cluster"
	"os"
	"runtime"
	"runtime/pprof"
	"syscall"
	"testing"
)

func cpu() float64 {
	var r syscall.Rusage
	syscall.Getrusage(0, &r)
	return float64(r.Utime.Nano()+r.Stime.Nano()) / 1e9
}
func mark(t *testing.T, w string) {
	c := cpu()
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	t.Log(w, c, m.HeapAlloc>>20, m.Sys>>20)
}
func TestZZ(t *testing.T) {
	d := os.Getenv("ZZ")
	if d == "" {
		t.Skip()
	}
	s, err := ReadFile(t.Context(), d+"/config.archive.gz")
	if err != nil {
		t.Fatal(err)
	}
	mark(t, "read")
	f, _ := os.Open(d + "/distribution.json")
	s.ReadSizes(t.Context(), f)
	mark(t, "sizes")
	p, _ := s.procedureFor(Change{AddShards: 10})
	c, _ := os.Create("/tmp/snap/cpu")
	pprof.StartCPUProfile(c)
	r, _ := s.try(t.Context(), p, cluster.Options{}, false)
	pprof.StopCPUProfile()
	mark(t, "try")
	h, _ := os.Create("/tmp/snap/heap")
	pprof.WriteHeapProfile(h)
	h.Close()
	runtime.KeepAlive(r)
	runtime.KeepAlive(s)
}
