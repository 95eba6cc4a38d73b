package wire

import (
	"bufio"
	"context"
	"io"
	"time"

	"github.com/shardarium/shardarium/internal/command"
)

// A command that has run for so long is watched for the client's leaving. Watching each would cost a goroutine a command.
const watchAfter = 20 * time.Millisecond

// converse answers one message after another, until one is malformed, the client leaves or a fail point drops it.
func (s *Server) converse(conn io.ReadWriteCloser, client *command.Connection) error {
	ctx, interrupt := context.WithCancel(s.closing)
	defer interrupt()
	idle := time.AfterFunc(ConnectionTimeout, func() { conn.Close() })
	defer idle.Stop()

	in := bufio.NewReader(conn)
	watched := make(chan struct{}, 1)
	watch := time.AfterFunc(ConnectionTimeout, func() {
		if _, err := in.Peek(1); err != nil { // otherwise this is the next message
			interrupt()
		}
		watched <- struct{}{}
	})
	watch.Stop()

	for !client.Dropped {
		m, err := readMessage(in)
		if err != nil {
			return err
		}
		idle.Reset(ConnectionTimeout)
		if m.wantsNoReply { // the client may leave at once, and the write must still be done
			s.commands.Run(ctx, client, &m.Message)
			continue
		}
		watch.Reset(watchAfter)
		reply := s.commands.Run(ctx, client, &m.Message)
		watching := !watch.Stop()
		if client.Dropped {
			break
		}
		framed := m.frame(reply)
		if _, err := framed.WriteTo(conn); err != nil {
			return err
		}
		if watching {
			<-watched
		}
	}
	return nil
}
