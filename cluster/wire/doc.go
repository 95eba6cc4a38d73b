// Package wire makes a [cluster.Cluster] answer as a mongos does, so that MongoDB's
// drivers, shell and tools work against it unchanged.
//
// A [Server] only translates. It reads a command's fields, calls the method of the
// cluster that has the same job, and writes the result in MongoDB's shape. Each field is
// acted on, harmless here (such as writeConcern), or refused by name before anything is done.
//
// Clients reach it through a listener, with [Server.Serve], or in process and with no socket,
// since the Server is also a dialer for the official driver. The caller still owns virtual
// time: advance the cluster by hand, or let [Pace] tie it to the wall clock.
//
// There is no authentication, TLS or compression, and no transaction.
package wire
