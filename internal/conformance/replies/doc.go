// Package replies holds the administrative commands to MongoDB field for field, which monitoring scripts rely on.
//
// testdata/commands.txt lists the commands, and a file for each version has what real MongoDB answered: every
// field with its type, and with its value unless that depends on clocks, hosts, storage or prose.
// To record one again, start a cluster with three shards and a spare, and run
//
//	go test . -record mongodb://HOST:PORT -spare shard3/HOST:PORT
package replies
