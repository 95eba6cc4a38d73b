package live

import "sync"

// maxTabs is far more than one person opens, and bounds what a frame costs to send.
const maxTabs = 64

// tabs are the browsers that are listening. Each has room for one frame, which a newer one replaces.
type tabs struct {
	mu        sync.Mutex
	mailboxes map[chan []byte]bool
	serial    int64
	closed    bool
}

// join returns a new tab's mailbox, or nil if there is no room.
func (t *tabs) join() chan []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed || len(t.mailboxes) == maxTabs {
		return nil
	}
	if t.mailboxes == nil {
		t.mailboxes = map[chan []byte]bool{}
	}
	mailbox := make(chan []byte, 1)
	t.mailboxes[mailbox] = true
	return mailbox
}

func (t *tabs) leave(mailbox chan []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.mailboxes, mailbox)
}

func (t *tabs) any() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.mailboxes) > 0
}

func (t *tabs) nextSerial() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.serial++
	return t.serial
}

// send never waits: it is the only sender, and empties a mailbox before it fills it.
func (t *tabs) send(frame []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for mailbox := range t.mailboxes {
		select {
		case <-mailbox:
		default:
		}
		mailbox <- frame
	}
}

func (t *tabs) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for mailbox := range t.mailboxes {
		close(mailbox)
	}
	t.mailboxes, t.closed = nil, true
}
