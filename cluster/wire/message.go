package wire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/wiremessage"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// MongoDB's limits on one message.
const (
	MaxMessageSize = 48_000_000
	// MaxBatchSize is the most documents or statements in one command.
	MaxBatchSize = 100_000
)

const (
	headerSize   = 16
	checksumSize = 4
	maxSequences = 2 // no command has more
	// Drivers still open each connection with OP_QUERY, though their library has deprecated its name.
	opcodeQuery wiremessage.OpCode = 2004
	// A receiver must understand each of the low sixteen flags that is set.
	unknownRequiredFlags = 0xffff &^ (wiremessage.ChecksumPresent | wiremessage.MoreToCome)
)

var errMalformed = errors.New("malformed message")

// A message is one OP_MSG or OP_QUERY. Unless it has a refusal, its documents are valid BSON.
type message struct {
	id           int32
	legacy       bool // OP_QUERY, with which a connection opens
	wantsNoReply bool
	body         bson.Raw
	sequences    []sequence
	// refusal is why a message that is well framed cannot be run. The connection outlives it.
	refusal error
}

// A sequence is an array field of a command that is sent beside its body.
type sequence struct {
	name string
	docs []bson.Raw
}

// readMessage returns an error if the connection cannot go on.
func readMessage(in *bufio.Reader) (*message, error) {
	header, err := in.Peek(headerSize)
	if err != nil {
		return nil, err
	}
	length, id, _, opcode, _, _ := wiremessage.ReadHeader(header)
	if length < headerSize || length > MaxMessageSize || opcode != wiremessage.OpMsg && opcode != opcodeQuery {
		return nil, fmt.Errorf("%w: %d bytes with opcode %d", errMalformed, length, opcode)
	}
	whole, err := readGradually(in, int(length))
	if err != nil {
		return nil, err
	}
	m := &message{id: id, legacy: opcode == opcodeQuery}
	if m.legacy {
		return m, m.parseQuery(whole[headerSize:])
	}
	return m, m.parseMsg(whole)
}

// readGradually allocates in proportion to the bytes that have come, and not to those that a header promises.
func readGradually(in io.Reader, length int) ([]byte, error) {
	const first, growth = 64 << 10, 4
	var data []byte
	for had := 0; had < length; had = len(data) {
		size := min(length, max(first, growth*had))
		data = slices.Grow(data, size-had)[:size]
		if _, err := io.ReadFull(in, data[had:]); err != nil {
			return nil, err
		}
	}
	return data, nil
}

func (m *message) parseMsg(whole []byte) error {
	flags, rest, ok := wiremessage.ReadMsgFlags(whole[headerSize:])
	if !ok || flags&unknownRequiredFlags != 0 {
		return fmt.Errorf("%w: flags %#x", errMalformed, uint32(flags))
	}
	m.wantsNoReply = flags&wiremessage.MoreToCome != 0
	if flags&wiremessage.ChecksumPresent != 0 {
		end := len(whole) - checksumSize
		if len(rest) < checksumSize || crc32.Checksum(whole[:end], crc32.MakeTable(crc32.Castagnoli)) != binary.LittleEndian.Uint32(whole[end:]) {
			return fmt.Errorf("%w: wrong checksum", errMalformed)
		}
		rest = rest[:len(rest)-checksumSize]
	}
	for len(rest) > 0 {
		var err error
		switch kind := wiremessage.SectionType(rest[0]); {
		case kind == wiremessage.SingleDocument && m.body == nil:
			m.body, rest, err = m.cutDocument(rest[1:])
		case kind == wiremessage.DocumentSequence && len(m.sequences) < maxSequences:
			rest, err = m.cutSequence(rest[1:])
		default:
			err = fmt.Errorf("%w: unexpected section of kind %d", errMalformed, kind)
		}
		if err != nil {
			return err
		}
	}
	if m.body == nil {
		return fmt.Errorf("%w: no body", errMalformed)
	}
	return nil
}

// cutSized splits off a part that begins with its own length, as documents and sequences do.
func cutSized(data []byte) (part, rest []byte, err error) {
	const smallest = 5
	length, _, ok := bsoncore.ReadLength(data)
	if !ok || length < smallest || int(length) > len(data) {
		return nil, nil, fmt.Errorf("%w: a section does not fit its length", errMalformed)
	}
	return data[:length:length], data[length:], nil
}

func (m *message) cutDocument(data []byte) (doc bson.Raw, rest []byte, err error) {
	if doc, rest, err = cutSized(data); err != nil {
		return nil, nil, err
	}
	if err := rawbson.ValidateCommand(doc); errors.Is(err, mongoerr.InvalidBSON) {
		return nil, nil, fmt.Errorf("%w: %w", errMalformed, err)
	} else if m.refusal == nil {
		m.refusal = err
	}
	return doc, rest, nil
}

func (m *message) cutSequence(data []byte) (rest []byte, err error) {
	section, rest, err := cutSized(data)
	if err != nil {
		return nil, err
	}
	name, section, ok := bsoncore.ReadKey(section[4:])
	if !ok {
		return nil, fmt.Errorf("%w: a sequence has no name", errMalformed)
	}
	var docs []bson.Raw
	for len(section) > 0 && m.refusal == nil {
		var doc bson.Raw
		if doc, section, err = m.cutDocument(section); err != nil {
			return nil, err
		}
		if docs = append(docs, doc); len(docs) > MaxBatchSize {
			m.refusal = batchSizeError(name)
		}
	}
	m.sequences = append(m.sequences, sequence{name, docs})
	return rest, nil
}

func batchSizeError(field string) error {
	return mongoerr.New(mongoerr.InvalidLength, "%s must hold 1 to %d documents", field, MaxBatchSize)
}

func (m *message) parseQuery(data []byte) error {
	const skipAndLimit = 8
	_, data, hasFlags := bsoncore.ReadInt32(data)
	ns, data, hasName := bsoncore.ReadKey(data)
	if !hasFlags || !hasName || len(data) < skipAndLimit {
		return fmt.Errorf("%w: a query is cut short", errMalformed)
	}
	var err error
	if m.body, _, err = m.cutDocument(data[skipAndLimit:]); err != nil || m.refusal != nil {
		return err
	}
	if !strings.HasSuffix(ns, ".$cmd") {
		m.refusal = errLegacy
	}
	if wrapped, ok := rawbson.Lookup(m.body, "$query").DocumentOK(); ok {
		m.body = wrapped
	}
	return nil
}

var errLegacy = mongoerr.Unsupported("OP_QUERY for anything but the handshake")

// frame wraps a reply as the answer to m.
func (m *message) frame(reply object) []byte {
	const framing = 64
	out, opcode := make([]byte, 0, len(reply)+framing), wiremessage.OpMsg
	if m.legacy {
		opcode = wiremessage.OpReply
	}
	start, out := wiremessage.AppendHeaderStart(out, m.id, m.id, opcode)
	if m.legacy {
		out = wiremessage.AppendReplyCursorID(wiremessage.AppendReplyFlags(out, 0), 0)
		out = wiremessage.AppendReplyNumberReturned(wiremessage.AppendReplyStartingFrom(out, 0), 1)
	} else {
		out = wiremessage.AppendMsgSectionType(wiremessage.AppendMsgFlags(out, 0), wiremessage.SingleDocument)
	}
	out = bsoncore.BuildDocument(out, reply)
	return bsoncore.UpdateLength(out, start, int32(len(out)))
}
