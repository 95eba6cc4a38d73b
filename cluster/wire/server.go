package wire

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/command"
)

// Limits on a server's connections.
const (
	MaxConnections = command.MaxConnections
	// ConnectionTimeout closes a connection that, by the wall clock, completes no message for so long.
	ConnectionTimeout = 30 * time.Minute
)

// A Server is one mongos in front of a cluster. It is safe for concurrent use.
type Server struct {
	commands *command.Service
	// closing ends the operations that are under way.
	closing   context.Context
	interrupt context.CancelFunc

	mu          sync.Mutex
	closed      bool
	listeners   map[net.Listener]bool
	connections map[net.Conn]bool
	serving     sync.WaitGroup
}

// NewServer returns a server that goes through the cluster's first router.
func NewServer(c *cluster.Cluster) *Server { return NewRouterServer(c.Router()) }

// NewRouterServer returns a server that goes through a chosen router, which can be stale on its own.
func NewRouterServer(r *cluster.Router) *Server {
	s := &Server{commands: command.NewService(r), listeners: map[net.Listener]bool{}, connections: map[net.Conn]bool{}}
	s.closing, s.interrupt = context.WithCancel(context.Background())
	return s
}

// Serve answers the listener's connections until Close, and then returns nil. It closes the listener.
func (s *Server) Serve(l net.Listener) error {
	defer l.Close()
	s.mu.Lock()
	closed := s.closed
	s.listeners[l] = true
	s.mu.Unlock()
	for !closed {
		conn, err := l.Accept()
		if err == nil {
			_ = s.admit(conn) // a client that is turned away sees its connection close
			continue
		}
		if passing, ok := errors.AsType[*net.OpError](err); ok && passing.Temporary() {
			time.Sleep(10 * time.Millisecond) // out of file descriptors, until a client leaves
			continue
		}
		s.mu.Lock()
		closed = s.closed
		s.mu.Unlock()
		if !closed {
			return err
		}
	}
	return nil
}

// DialContext opens a connection in process, whatever the address. It makes the Server
// a dialer for the official driver: options.Client().SetDialer(server).
func (s *Server) DialContext(_ context.Context, _, _ string) (net.Conn, error) {
	client, conn := net.Pipe()
	if s.commands.IsAudited() {
		client, conn = withCallSites(client, conn)
	}
	if err := s.admit(conn); err != nil {
		return nil, err
	}
	return client, nil
}

// Close stops listening, closes every connection and cursor, and ends the commands and transactions under way.
// The cluster stays as it is.
func (s *Server) Close() error {
	s.mu.Lock()
	s.closed = true
	for l := range s.listeners {
		l.Close()
	}
	for conn := range s.connections {
		conn.Close()
	}
	s.mu.Unlock()
	s.interrupt()
	s.commands.AbortTransactions()
	s.serving.Wait()
	s.commands.AbortTransactions() // those that the last commands began
	s.commands.Close()
	return nil
}

// admit starts to serve a connection, or closes it.
func (s *Server) admit(conn net.Conn) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
		conn.Close()
		return net.ErrClosed
	case len(s.connections) == MaxConnections:
		conn.Close()
		return fmt.Errorf("the server has reached its limit of %d connections", MaxConnections)
	}
	s.connections[conn] = true
	client := s.commands.Connect()
	if called, ok := conn.(calledEnd); ok {
		client.CallSite = called.callSite
	}
	s.serving.Go(func() {
		_ = s.converse(conn, client) // whatever the cause, only this connection ends
		s.commands.Disconnect()
		s.mu.Lock()
		delete(s.connections, conn)
		s.mu.Unlock()
		conn.Close()
	})
	return nil
}
