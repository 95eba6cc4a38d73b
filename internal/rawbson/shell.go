package rawbson

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
)

// ParseShell reads a document as it is typed in MongoDB's shell: bare or quoted names, either kind
// of quotes, /regex/, MinKey, ObjectId(), ISODate(), NumberLong() and the like. Extended JSON is a
// special case of that. Nothing is evaluated, and the limits are those of [ValidateCommand].
func ParseShell(text string) (bson.Raw, error) {
	if len(text) > MaxCommandSize {
		return nil, command.tooLarge()
	}
	p := shellParser{text: text, rest: text}
	if !p.next("{") {
		return nil, p.expected("a document, which begins with {")
	}
	if err := p.document(1); err != nil {
		return nil, err
	}
	if p.skipSpace(); p.rest != "" {
		return nil, p.expected("nothing after the document")
	}
	var doc bson.Raw
	if err := bson.UnmarshalExtJSON(p.out, false, &doc); err != nil {
		return nil, mongoerr.New(mongoerr.FailedToParse, "cannot read the document: %v", err)
	}
	return FromCommand(doc)
}

// A shellParser rewrites the shell's syntax as Extended JSON, which the driver then reads.
type shellParser struct {
	text, rest string
	out        []byte
}

var (
	nameToken = regexp.MustCompile(`^[\pL\pM\d_$.\-]+`)
	wordToken = regexp.MustCompile(`^(?:new\s+)?([A-Za-z][\w.]*)`)
	// timestampToken is how mongosh prints one.
	timestampToken = regexp.MustCompile(`^(?:new\s+)?Timestamp\(\s*\{\s*t:\s*(\d+),\s*i:\s*(\d+)\s*\}\s*\)`)
	// elided is what mongosh prints in place of the rest of a deep or long value.
	elided      = regexp.MustCompile(`^(?:\.\.\. \d+ more|Object\]|Array\])`)
	numberToken = regexp.MustCompile(`^[-+]?(?:Infinity|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)`)
	regexToken  = regexp.MustCompile(`^/((?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*\])+)/([a-z]*)`)
)

func (p *shellParser) skipSpace() { p.rest = strings.TrimLeftFunc(p.rest, unicode.IsSpace) }

// next consumes the punctuation if it comes next.
func (p *shellParser) next(punctuation string) (found bool) {
	p.skipSpace()
	p.rest, found = strings.CutPrefix(p.rest, punctuation)
	return found
}

// token consumes a match of the pattern, and returns it with its groups, or nil.
func (p *shellParser) token(pattern *regexp.Regexp) []string {
	p.skipSpace()
	match := pattern.FindStringSubmatch(p.rest)
	if match != nil {
		p.rest = p.rest[len(match[0]):]
	}
	return match
}

func (p *shellParser) expected(what string) error {
	found := "the end of the text"
	if p.rest != "" {
		found = fmt.Sprintf("%.20q", p.rest)
	}
	if first, _ := utf8.DecodeRuneInString(p.rest); strings.ContainsRune("“”‘’„", first) {
		found += `; retype the curly quotes as straight ones (")`
	}
	if elided.MatchString(p.rest) {
		found += "; the shell cut this value short, so print it with EJSON.stringify"
	}
	position := utf8.RuneCountInString(p.text[:len(p.text)-len(p.rest)]) + 1
	return mongoerr.New(mongoerr.FailedToParse, "at character %d, expected %s but found %s", position, what, found)
}

// list reads items up to the closing bracket. A comma may follow the last.
func (p *shellParser) list(closing string, item func(first bool) error) error {
	for first := true; !p.next(closing); first = false {
		if err := item(first); err != nil {
			return err
		}
		if !p.next(",") && !strings.HasPrefix(p.rest, closing) {
			return p.expected("a comma or " + closing)
		}
	}
	return nil
}

// container copies a document or array, whose opening bracket has been consumed, to the output.
func (p *shellParser) container(brackets string, level int, item func() error) error {
	if level > MaxCommandDepth {
		return command.tooDeep()
	}
	p.out = append(p.out, brackets[0])
	err := p.list(brackets[1:], func(first bool) error {
		if !first {
			p.out = append(p.out, ',')
		}
		return item()
	})
	p.out = append(p.out, brackets[1])
	return err
}

func (p *shellParser) document(level int) error {
	return p.container("{}", level, func() error {
		name, err := p.literal(nameToken, "a field name")
		if err != nil {
			return err
		}
		if strings.ContainsRune(name, 0) {
			return p.expected("no zero byte in a field name")
		}
		if !p.next(":") {
			return p.expected("a colon")
		}
		p.out = append(append(p.out, quote(name)...), ':')
		return p.value(level)
	})
}

func (p *shellParser) value(level int) error {
	switch {
	case p.next("{"):
		return p.document(level + 1)
	case p.next("["):
		return p.container("[]", level+1, func() error { return p.value(level + 1) })
	}
	if p.next("DBRef(") {
		return p.reference(level + 1)
	}
	scalar, err := p.scalar()
	p.out = append(p.out, scalar...)
	return err
}

// reference copies the arguments of a DBRef as the document that it stands for.
func (p *shellParser) reference(level int) error {
	names := []string{`"$ref":`, `"$id":`, `"$db":`}
	err := p.container("{)", level, func() error {
		if len(names) == 0 {
			return p.expected("the end of the DBRef")
		}
		p.out, names = append(p.out, names[0]...), names[1:]
		return p.value(level)
	})
	p.out[len(p.out)-1] = '}'
	return err
}

func (p *shellParser) scalar() (string, error) {
	if p.atString() {
		text, err := p.joined()
		return quote(text), err
	}
	start := *p
	if parts := p.token(timestampToken); parts != nil {
		return start.located(timestampJSON(parts[1], parts[2]))
	}
	if number := p.token(numberToken); number != nil {
		return numberJSON(number[0]), nil
	}
	if regex := p.token(regexToken); regex != nil {
		return start.located(regexJSON(regex[1], regex[2]))
	}
	word := p.token(wordToken)
	if word == nil {
		return "", p.expected("a value")
	}
	var arguments []string
	if p.next("(") {
		if err := p.list(")", func(bool) error {
			argument, err := p.literal(numberToken, "a string or a number")
			arguments = append(arguments, argument)
			return err
		}); err != nil {
			return "", err
		}
	}
	return start.located(constructorJSON(word[1], arguments))
}

// located adds the position to a conversion's error, which says only what was expected.
func (p *shellParser) located(value string, err error) (string, error) {
	if err != nil {
		return "", p.expected(err.Error())
	}
	return value, nil
}

// literal reads a quoted string, or else a bare token.
func (p *shellParser) literal(bare *regexp.Regexp, what string) (string, error) {
	if p.atString() {
		return p.quoted()
	}
	if match := p.token(bare); match != nil {
		return match[0], nil
	}
	return "", p.expected(what)
}

func (p *shellParser) atString() bool {
	p.skipSpace()
	return p.rest != "" && strings.ContainsAny(p.rest[:1], "\"'`")
}

// joined reads 'one\n' + 'two', which is how mongosh prints a string of several lines.
func (p *shellParser) joined() (string, error) {
	var whole strings.Builder
	for more := true; more; more = p.next("+") {
		if !p.atString() {
			return "", p.expected("a string")
		}
		text, err := p.quoted()
		if err != nil {
			return "", err
		}
		whole.WriteString(text)
	}
	return whole.String(), nil
}

func (p *shellParser) quoted() (string, error) {
	for i := 1; i < len(p.rest); i++ {
		switch p.rest[i] {
		case '\\':
			i++
		case p.rest[0]:
			if p.rest[0] == '`' && strings.Contains(p.rest[:i], "${") {
				return "", p.expected("a fixed string, without ${…},")
			}
			var text string
			if json.Unmarshal([]byte(`"`+jsonEscapes.Replace(p.rest[1:i])+`"`), &text) != nil {
				return "", p.expected(`a string on one line, with each backslash doubled or part of an escape such as \n`)
			}
			p.rest = p.rest[i+1:]
			return text, nil
		}
	}
	return "", p.expected("a string with a closing quote")
}

// jsonEscapes rewrites the inside of a JavaScript string as that of a JSON string.
var jsonEscapes = strings.NewReplacer(`\\`, `\\`, `\"`, `\"`, `"`, `\"`, `\'`, `'`, `\x`, `\u00`, `\v`, `\u000b`, "\t", `\t`)

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always has a JSON form
	return string(quoted)
}
