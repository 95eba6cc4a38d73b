package wire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/wiremessage"

	"github.com/shardarium/shardarium/internal/command"
	"github.com/shardarium/shardarium/internal/fields"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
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
	command.Message
	id           int32
	wantsNoReply bool
}

// readMessage returns an error if the connection cannot go on.
func readMessage(in *bufio.Reader) (*message, error) {
	header, err := in.Peek(headerSize)
	if err != nil {
		return nil, err
	}
	length, id, _, opcode, _, _ := wiremessage.ReadHeader(header)
	if length < headerSize || length > command.MaxMessageSize || opcode != wiremessage.OpMsg && opcode != opcodeQuery {
		return nil, fmt.Errorf("%w: %d bytes with opcode %d", errMalformed, length, opcode)
	}
	whole, err := readGradually(in, int(length))
	if err != nil {
		return nil, err
	}
	m := &message{id: id}
	m.Legacy = opcode == opcodeQuery
	if m.Legacy {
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
		case kind == wiremessage.SingleDocument && m.Body == nil:
			m.Body, rest, err = m.cutDocument(rest[1:])
		case kind == wiremessage.DocumentSequence && len(m.Sequences) < maxSequences:
			rest, err = m.cutSequence(rest[1:])
		default:
			err = fmt.Errorf("%w: unexpected section of kind %d", errMalformed, kind)
		}
		if err != nil {
			return err
		}
	}
	if m.Body == nil {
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
	} else if m.Refusal == nil {
		m.Refusal = err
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
	for len(section) > 0 && m.Refusal == nil {
		var doc bson.Raw
		if doc, section, err = m.cutDocument(section); err != nil {
			return nil, err
		}
		if docs = append(docs, doc); len(docs) > fields.MaxBatchSize {
			m.Refusal = fields.BatchSizeError(name)
		}
	}
	m.Sequences = append(m.Sequences, fields.Sequence{Name: name, Docs: docs})
	return rest, nil
}

func (m *message) parseQuery(data []byte) error {
	const skipAndLimit = 8
	_, data, hasFlags := bsoncore.ReadInt32(data)
	ns, data, hasName := bsoncore.ReadKey(data)
	if !hasFlags || !hasName || len(data) < skipAndLimit {
		return fmt.Errorf("%w: a query is cut short", errMalformed)
	}
	var err error
	if m.Body, _, err = m.cutDocument(data[skipAndLimit:]); err != nil || m.Refusal != nil {
		return err
	}
	if !strings.HasSuffix(ns, ".$cmd") {
		m.Refusal = command.ErrLegacy
	}
	if wrapped, ok := rawbson.Lookup(m.Body, "$query").DocumentOK(); ok {
		m.Body = wrapped
	}
	return nil
}

// frame wraps a reply as the answer to m. A large reply stays a piece of its own, and is not copied.
func (m *message) frame(reply rawbson.Object) net.Buffers {
	const framing, longestCopied = 64, 16 << 10
	opcode := wiremessage.OpMsg
	if m.Legacy {
		opcode = wiremessage.OpReply
	}
	start, head := wiremessage.AppendHeaderStart(make([]byte, 0, framing), m.id, m.id, opcode)
	if m.Legacy {
		head = wiremessage.AppendReplyCursorID(wiremessage.AppendReplyFlags(head, 0), 0)
		head = wiremessage.AppendReplyNumberReturned(wiremessage.AppendReplyStartingFrom(head, 0), 1)
	} else {
		head = wiremessage.AppendMsgSectionType(wiremessage.AppendMsgFlags(head, 0), wiremessage.SingleDocument)
	}
	end := []byte{0}
	head = bsoncore.AppendInt32(head, int32(len(reply)+bsoncore.EmptyDocumentLength))
	head = bsoncore.UpdateLength(head, start, int32(len(head)+len(reply)+len(end)))
	if len(reply) <= longestCopied {
		return net.Buffers{slices.Concat(head, reply, end)}
	}
	return net.Buffers{head, reply, end}
}
