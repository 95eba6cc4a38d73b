// Package audit tells what sharding will do to an application, from the operations that its tests send.
//
// Tests hold little data, so where their three documents happen to lie says nothing. An audit judges each operation
// by the shard key instead, as if every value of the key lay on a shard of its own. It groups operations by their
// shape, which is the operation without its values, and so its memory follows the number of shapes.
package audit
