package router

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheLeastRecentSessionIsForgotten(t *testing.T) {
	var table sessionTable
	id := func(n int) (id SessionID) {
		binary.BigEndian.PutUint64(id[:], uint64(n))
		return id
	}
	for n := range MaxSessions + 1 {
		table.use(id(0))
		table.charge(table.use(id(n)), 1)
	}
	assert.Len(t, table.byID, MaxSessions)
	assert.NotNil(t, table.byID[id(0)])
	assert.Nil(t, table.byID[id(1)])

	table.charge(table.use(id(2)), MaxSessionBytes-9)
	assert.Len(t, table.byID, 10)
}
