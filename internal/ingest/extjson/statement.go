package extjson

import (
	"bytes"
	"regexp"

	"github.com/shardarium/shardarium/internal/ingest/input"
)

// statementStart matches up to the db of a statement that begins with it, or a whole "use NAME".
var statementStart = regexp.MustCompile(`^(?:(?:(?:const|let|var) +\w+ *= *)?(?:await +)?db\s*([.[])|use +([^\s;]+))`)

// IsStatement reports whether the piece is a statement of the shell.
func (p Piece) IsStatement() bool { return statementStart.Match(p.Text) }

// measureStatement measures a chain of .name, (…) and […] after db. Comments may stand between its links.
func measureStatement(text []byte) (n int, fault string) {
	start := statementStart.FindSubmatchIndex(text)
	if isUse := start[2] < 0; isUse {
		return endInSight(text, start[1]), ""
	}
	for end := start[2]; ; {
		next := len(text) - len(bytes.TrimLeft(text[end:], " \t\r\n"))
		if next == len(text) {
			return -1, ""
		}
		length, isComment := measureComment(text[next:])
		switch {
		case isComment && length >= 0:
			blank(text[next : next+length])
			continue
		case isComment:
		case text[next] == '.':
			length = endInSight(text[next:], len(linkName.Find(text[next:])))
		case text[next] == '(' || text[next] == '[' && next == end:
			length, fault = measureBrackets(text[next:])
		default:
			return end, ""
		}
		if length < 0 {
			return -1, ""
		}
		if end = next + length; fault != "" {
			return end, fault
		}
	}
}

var linkName = regexp.MustCompile(`^\.\s*[\pL\d_$-]*`)

// endInSight returns n, or -1 if the text may go on.
func endInSight(text []byte, n int) int {
	if n == len(text) {
		return -1
	}
	return n
}

// A Link is one step of a statement: .name, .name(arguments) or ["name"].
type Link struct {
	Name      string
	Arguments []byte // between the brackets; nil unless the link is a call
}

// Links cuts a statement into its steps. "use shop" is the one link use("shop"), and db["c"] is db.getCollection("c").
func (p Piece) Links() ([]Link, error) {
	start := statementStart.FindSubmatchIndex(p.Text)
	if isUse := start[2] < 0; isUse {
		return []Link{{"use", []byte(`"` + string(p.Text[start[4]:start[5]]) + `"`)}}, nil
	}
	var links []Link
	for rest := bytes.TrimSpace(p.Text[start[2]:]); len(rest) > 0; rest = bytes.TrimSpace(rest) {
		if name := linkName.Find(rest); name != nil {
			links = append(links, Link{Name: string(bytes.TrimSpace(name[1:]))})
			rest = rest[len(name):]
			continue
		}
		if _, isComment := measureComment(rest); isComment { // on the file's last line
			break
		}
		n, _ := measureBrackets(rest)
		if n < 2 {
			return nil, input.Refuse(p.Line, "a bracket that opens here never closes")
		}
		if rest[0] == '[' {
			links = append(links, Link{Name: "getCollection"})
		}
		links[len(links)-1].Arguments = rest[1 : n-1]
		rest = rest[n:]
	}
	return links, nil
}
