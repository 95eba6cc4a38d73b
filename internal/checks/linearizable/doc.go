// Package linearizable has one test: many clients of the official driver read and write while
// chunks migrate, and porcupine finds that their history is linearizable, key by key.
//
//	go test -C internal/checks -race -v ./linearizable
package linearizable
