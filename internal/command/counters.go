package command

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/router"
)

// MaxConnections is the most that one service has at a time.
const MaxConnections = 4096

// statistics count what a service's clients have done, by the wall clock.
type statistics struct {
	mu                   sync.Mutex
	started              time.Time
	connections, created int
	opcounters           map[string]int64
	commands             map[string]commandCount
	sessions             map[router.SessionID]time.Time // when each was last used
}

type commandCount struct{ total, failed int64 }

func newStatistics() *statistics {
	return &statistics{
		started: time.Now(), opcounters: map[string]int64{},
		commands: map[string]commandCount{}, sessions: map[router.SessionID]time.Time{},
	}
}

// Connect counts a new client. Call Disconnect when it leaves.
func (s *Service) Connect() *Connection {
	s.statistics.mu.Lock()
	defer s.statistics.mu.Unlock()
	s.statistics.connections++
	s.statistics.created++
	return &Connection{ID: int32(s.statistics.created)}
}

// Disconnect counts a client out.
func (s *Service) Disconnect() {
	s.statistics.mu.Lock()
	defer s.statistics.mu.Unlock()
	s.statistics.connections--
}

func (s *statistics) count(r *request, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.opcounters[cmp.Or(operationKinds[r.name], "command")] += int64(max(r.statements, 1))
	count := s.commands[r.name]
	count.total++
	if err != nil {
		count.failed++
	}
	s.commands[r.name] = count
}

// noteSession records the use of the session that a command names, if it does.
func (s *statistics) noteSession(command bson.Raw, at time.Time) {
	var id router.SessionID
	_, data, _ := rawbson.Follow(command, []string{"lsid", "id"}).BinaryOK()
	if copy(id[:], data) < len(id) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.sessions) == router.MaxSessions {
		clear(s.sessions) // those in use come back with their next command
	}
	s.sessions[id] = at
}

func (s *statistics) sessionDocuments() (docs []bson.Raw) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.sessions, func(_ router.SessionID, used time.Time) bool {
		return time.Since(used) > sessionTimeoutMinutes*time.Minute
	})
	inOrder := func(a, b router.SessionID) int { return bytes.Compare(a[:], b[:]) }
	for _, id := range slices.SortedFunc(maps.Keys(s.sessions), inOrder) {
		uuid := object(bsoncore.AppendBinaryElement(nil, "id", bson.TypeBinaryUUID, id[:]))
		docs = append(docs, object{}.Object("_id", uuid).Date("lastUse", s.sessions[id]).Raw())
	}
	return docs
}

// sections returns serverStatus's counts of connections, operations and commands.
func (s *statistics) sections(cursors int) object {
	s.mu.Lock()
	defer s.mu.Unlock()
	var opcounters, byCommand object
	for _, kind := range []string{"insert", "query", "update", "delete", "getmore", "command"} {
		opcounters = opcounters.Long(kind, s.opcounters[kind])
	}
	for _, name := range slices.Sorted(maps.Keys(commands)) {
		count := s.commands[name]
		byCommand = byCommand.Object(name, object{}.Long("failed", count.failed).Long("total", count.total))
	}
	connections := object{}.Count("current", s.connections).Count("available", MaxConnections-s.connections).
		Count("totalCreated", s.created)
	cursor := object{}.Object("open", object{}.Long("total", int64(cursors)))
	return object{}.Object("connections", connections).Object("opcounters", opcounters).
		Object("metrics", object{}.Object("commands", byCommand).Object("cursor", cursor))
}
