// Package live is the only way in which this module talks to a user's real MongoDB deployment.
//
// It keeps three promises, so that its callers need not. It sends only the read commands on a fixed
// list. Each has a time limit, on the server and in the client. And no credential leaves it: a Server
// keeps no URI, and no error quotes one.
package live

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"

	"github.com/shardarium/shardarium/internal/mongoerr"
)

// The URI's timeoutMS and serverSelectionTimeoutMS override these.
const (
	defaultTimeLimit = 2 * time.Minute  // for one command, with all of its batches
	defaultWait      = 10 * time.Second // for a server to answer at all
)

// AppName marks our commands in a server's log and profiler, so that they are not taken for the application's.
const AppName = "shardarium"

// A Server is a connection to a mongod, a replica set or the routers of a cluster.
type Server struct {
	// Hosts is the URI's hosts and ports, which are safe to show.
	Hosts string
	// Database is the URI's path, which may be empty.
	Database string
	// IsRouter tells a mongos from a mongod.
	IsRouter bool

	client    *mongo.Client
	readFrom  *readpref.ReadPref
	timeLimit time.Duration
}

type monitorKey struct{}

// WithMonitor returns a context under which [Connect] reports each command to a monitor, as tests need.
func WithMonitor(ctx context.Context, monitor *event.CommandMonitor) context.Context {
	return context.WithValue(ctx, monitorKey{}, monitor)
}

// Connect connects and signs in. The caller must Close the server.
func Connect(ctx context.Context, uri string) (*Server, error) {
	settings := options.Client().SetServerSelectionTimeout(defaultWait)
	database, err := applyURI(settings, uri)
	if err != nil {
		return nil, err
	}
	s := &Server{
		Hosts: strings.Join(settings.Hosts, ","), Database: database,
		readFrom: settings.ReadPreference, timeLimit: defaultTimeLimit,
	}
	if s.readFrom == nil {
		s.readFrom = readpref.PrimaryPreferred()
	}
	if settings.Timeout != nil && *settings.Timeout > 0 {
		s.timeLimit = *settings.Timeout
	}
	settings.SetAppName(AppName) // whatever the URI says
	settings.Monitor, _ = ctx.Value(monitorKey{}).(*event.CommandMonitor)
	if s.client, err = mongo.Connect(settings); err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", s.Hosts, err)
	}
	hello, err := s.Run(ctx, "admin", bson.D{{Key: "hello", Value: 1}})
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("cannot connect: %w", err)
	}
	role, _ := hello.Lookup("msg").StringValueOK()
	s.IsRouter = role == "isdbgrid"
	return s, nil
}

// Close disconnects.
func (s *Server) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.client.Disconnect(ctx) // nothing was written, so nothing can be lost
}

// Run sends one command, and returns its reply. [Code] gives the server's code for an error.
func (s *Server) Run(ctx context.Context, database string, command bson.D) (reply bson.Raw, err error) {
	err = s.send(ctx, command, func(ctx context.Context, command bson.Raw) error {
		reply, err = s.client.Database(database).RunCommand(ctx, command, s.runOptions()).Raw()
		return err
	})
	return reply, err
}

// Each sends a command that answers with a cursor, and passes each document to visit, which may keep it.
// The time limit covers the whole cursor.
func (s *Server) Each(ctx context.Context, database string, command bson.D, visit func(bson.Raw) error) error {
	return s.send(ctx, command, func(ctx context.Context, command bson.Raw) error {
		cursor, err := s.client.Database(database).RunCommandCursor(ctx, command, s.runOptions())
		if err != nil {
			return err
		}
		defer cursor.Close(ctx)
		for cursor.Next(ctx) {
			if err := visit(append(bson.Raw(nil), cursor.Current...)); err != nil {
				return err
			}
		}
		return cursor.Err()
	})
}

// All is [Server.Each] for an answer that is small enough to hold.
func (s *Server) All(ctx context.Context, database string, command bson.D) (docs []bson.Raw, err error) {
	err = s.Each(ctx, database, command, func(doc bson.Raw) error {
		docs = append(docs, doc)
		return nil
	})
	return docs, err
}

func (s *Server) runOptions() *options.RunCmdOptionsBuilder {
	return options.RunCmd().SetReadPreference(s.readFrom)
}

// send is the one gate that every command passes. The driver turns the deadline into maxTimeMS.
func (s *Server) send(ctx context.Context, command bson.D, run func(context.Context, bson.Raw) error) error {
	encoded, err := bson.Marshal(command)
	if err != nil {
		return err
	}
	if err := checkReadOnly(encoded); err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, s.timeLimit)
	defer cancel()
	switch err := run(limited, encoded); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil || Code(err) == mongoerr.MaxTimeMSExpired:
		return fmt.Errorf("%s on %s took longer than %s; allow more with timeoutMS in the URI",
			command[0].Key, s.Hosts, s.timeLimit)
	default:
		return fmt.Errorf("%s on %s: %w", command[0].Key, s.Hosts, err)
	}
}

// Code returns the code with which the server refused a command, or 0 for any other error.
func Code(err error) mongoerr.Code {
	refusal, _ := errors.AsType[mongo.CommandError](err)
	return mongoerr.Code(refusal.Code)
}
