// Package wire makes a [cluster.Cluster] answer as a mongos does, so that MongoDB's
// drivers, shell and tools work against it unchanged.
//
// Clients reach a [Server] through a listener, with [Server.Serve], or in process and with no socket,
// since the Server is also a dialer for the official driver. The caller still owns virtual
// time: advance the cluster by hand, or let [Pace] tie it to the wall clock.
//
// The package holds the sockets and the framing of messages. There is no authentication, TLS or compression.
package wire
