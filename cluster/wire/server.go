package wire

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/shardarium/shardarium/cluster"
)

// Limits on a server's connections.
const (
	MaxConnections = 4096
	// ConnectionTimeout closes a connection that, by the wall clock, completes no message for so long.
	ConnectionTimeout = 30 * time.Minute
)

// A Server is one mongos in front of a cluster. It is safe for concurrent use.
type Server struct {
	cluster  *cluster.Cluster
	router   *cluster.Router
	release  release
	cursors  cursorTable
	sessions sessionTable

	mu          sync.Mutex
	closed      bool
	listeners   map[net.Listener]bool
	connections map[net.Conn]bool
	accepted    int32
	serving     sync.WaitGroup
}

// NewServer returns a server that goes through the cluster's first router.
func NewServer(c *cluster.Cluster) *Server { return NewRouterServer(c.Router()) }

// NewRouterServer returns a server that goes through a chosen router, which can be stale on its own.
func NewRouterServer(r *cluster.Router) *Server {
	c := r.Cluster()
	return &Server{
		cluster: c, router: r, release: releases[c.Options().Version],
		listeners: map[net.Listener]bool{}, connections: map[net.Conn]bool{},
	}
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
	if err := s.admit(conn); err != nil {
		return nil, err
	}
	return client, nil
}

// Close stops listening, closes every connection and cursor, and waits for the commands under way.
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
	s.serving.Wait()
	s.cursors.killAll()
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
	s.accepted++
	id := s.accepted
	s.serving.Go(func() {
		_ = s.converse(conn, id) // whatever the cause, only this connection ends
		s.mu.Lock()
		delete(s.connections, conn)
		s.mu.Unlock()
		conn.Close()
	})
	return nil
}

// converse answers one message after another, until one is malformed or the client leaves.
func (s *Server) converse(conn io.ReadWriteCloser, id int32) error {
	idle := time.AfterFunc(ConnectionTimeout, func() { conn.Close() })
	defer idle.Stop()
	in := bufio.NewReader(conn)
	for {
		m, err := readMessage(in)
		if err != nil {
			return err
		}
		idle.Reset(ConnectionTimeout)
		if reply := s.answer(m, id); !m.wantsNoReply {
			if _, err := conn.Write(m.frame(reply)); err != nil {
				return err
			}
		}
	}
}
