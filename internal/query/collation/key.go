package collation

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"unicode"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"
)

// A keyWriter makes the keys of strings, on one goroutine.
//
// A key is a series of levels: letters, accents, case, and finer differences. A later level counts only
// where all before it tie, and the strength says how many there are. x/text supplies the weights. Its own
// case level counts accents too, and its numeric order misplaces zero, so those two are done here.
type keyWriter struct {
	spec    spec
	letters *collate.Collator // the first level alone
	accents *collate.Collator // the first two
	full    *collate.Collator // all that the strength asks for
	buffer  collate.Buffer

	firstScript map[string]bool // weights that the locale moves before those of other letters
	firstLetter string          // the weight of "a"; digits and punctuation lie below it
}

func newKeyWriter(s spec) *keyWriter {
	l := locales[s.Locale]
	upTo := func(level int32) *collate.Collator {
		tag := language.MustParse(l.tag)
		options := map[string]string{"ks": fmt.Sprint("level", level), "kb": strconv.FormatBool(s.Backwards)}
		if s.Alternate == "shifted" {
			options["ka"] = "shifted"
		}
		settings := language.Und
		for name, setting := range options {
			settings, _ = settings.SetTypeForKey(name, setting) // these are all well formed
		}
		return collate.New(tag, collate.OptionsFromTag(settings))
	}
	w := &keyWriter{spec: s, letters: upTo(1), full: upTo(min(s.Strength, 4)), firstScript: l.weightsOfScript()}
	if s.Strength >= 2 && w.hasCaseLevel() {
		w.accents = upTo(2)
	}
	w.firstLetter = string(w.weigh(w.letters, []byte("a")))
	return w
}

func (w *keyWriter) hasCaseLevel() bool { return w.spec.CaseLevel || w.spec.CaseFirst != "off" }

// weigh returns bytes that last until the next call.
func (w *keyWriter) weigh(by *collate.Collator, text []byte) []byte {
	w.buffer.Reset()
	return by.Key(&w.buffer, text)
}

// endOfLevel sorts below every weight, so that a string comes before a longer one that it begins.
const endOfLevel = "\x00\x00"

func (w *keyWriter) appendKey(dst, written []byte) []byte {
	text := written
	if w.spec.NumericOrdering {
		text = digitRun.ReplaceAllFunc(text, withLength)
	}
	if w.firstScript != nil {
		dst = append(w.appendReordered(dst, text), endOfLevel...)
	}
	if w.hasCaseLevel() {
		coarser := w.letters
		if w.accents != nil {
			coarser = w.accents
		}
		dst = append(append(dst, w.weigh(coarser, text)...), endOfLevel...)
		dst = append(w.appendCases(dst, text), endOfLevel...)
	}
	dst = append(dst, w.weigh(w.full, text)...)
	if w.spec.Strength == 5 {
		dst = norm.NFD.Append(append(dst, endOfLevel...), written...)
	}
	return dst
}

// digitRun is as many digits as ICU reads as one number.
var digitRun = regexp.MustCompile(`[0-9]{1,254}`)

// withLength writes 7 as 0017 and 012 as 00212, so that numbers sort as text does.
func withLength(digits []byte) []byte {
	digits = bytes.TrimLeft(digits, "0")
	return fmt.Appendf(nil, "%03d%s", len(digits), digits)
}

// weightSize returns the length of the first-level weight that begins an x/text key.
func weightSize(key []byte) int {
	if key[0] >= 0x80 {
		return 3
	}
	return 2
}

// appendReordered writes the first level with the locale's own script ahead of other letters.
func (w *keyWriter) appendReordered(dst, text []byte) []byte {
	const early, late = 1, 2
	for key := w.weigh(w.letters, text); len(key) > 0; key = key[weightSize(key):] {
		weight := key[:weightSize(key)]
		if w.firstScript[string(weight)] || string(weight) < w.firstLetter {
			dst = append(dst, early)
		} else {
			dst = append(dst, late)
		}
		dst = append(dst, weight...)
	}
	return dst
}

// appendCases writes a byte for each first-level weight, so that ß has as many as ss.
func (w *keyWriter) appendCases(dst, text []byte) []byte {
	const first, second = 1, 2
	for _, r := range norm.NFC.String(string(text)) {
		place := byte(second)
		if unicode.IsUpper(r) == (w.spec.CaseFirst == "upper") {
			place = first
		}
		for key := w.weigh(w.letters, []byte(string(r))); len(key) > 0; key = key[weightSize(key):] {
			dst = append(dst, place)
		}
	}
	return dst
}
