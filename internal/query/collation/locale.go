package collation

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/value"
)

// A locale is how x/text is made to sort as one of MongoDB's locales does.
type locale struct {
	tag    string              // x/text's name for it
	script *unicode.RangeTable // whose letters come before all others, which x/text cannot arrange
}

// locales are those whose order agrees with MongoDB's on the words in testdata.
var locales = func() map[string]locale {
	table := map[string]locale{
		"de@collation=phonebook": {tag: "de-u-co-phonebk"},
	}
	for script, names := range map[*unicode.RangeTable]string{
		nil: `af az bs ca cs cy da de de_AT en en_US eo es et fi fil fo fr fr_CA ga ha haw hr hu id ig is it kl lb ln lt lv
			ms mt nb nl nn om pl pt ro se sk sl sq sr_Latn sv sw to tr vi wae yo zu`,
		unicode.Cyrillic:   "be bg kk mk ru sr uk",
		unicode.Greek:      "el",
		unicode.Arabic:     "ar fa ur",
		unicode.Hebrew:     "he",
		unicode.Armenian:   "hy",
		unicode.Georgian:   "ka",
		unicode.Han:        "zh zh_Hant",
		unicode.Hangul:     "ko",
		unicode.Devanagari: "hi",
		unicode.Thai:       "th",
		unicode.Latin:      "ja",
	} {
		for name := range strings.FieldsSeq(names) {
			table[name] = locale{tag: strings.ReplaceAll(name, "_", "-"), script: script}
		}
	}
	return table
}()

// otherLocales are MongoDB's too, but x/text lacks their rules or has older ones.
var otherLocales = strings.Fields(`am as bn bo bs_Cyrl chr dsb dz ee en_US_POSIX fa_AF gl gu hsb km kn kok ky lkt lo ml mn mr
	my ne or pa ps si smn ta te ug yi`)

// Locales lists the locales that are supported, in order.
func Locales() []string { return slices.Sorted(maps.Keys(locales)) }

func checkLocale(name string) error {
	if _, ok := locales[name]; ok {
		return nil
	}
	base, _, _ := strings.Cut(name, "@collation=")
	if _, isVariant := locales[base]; isVariant || slices.Contains(otherLocales, base) {
		return mongoerr.Unsupported("the collation locale %q", name)
	}
	return value.Bad(`%q is not a collation locale; most are a bare language, such as "en" or "fr"`, name)
}

func defaultsOf(name string) spec {
	s := spec{
		Locale: name, CaseFirst: "off", Strength: 3, Alternate: "non-ignorable", MaxVariable: "punct", Version: icuVersion,
	}
	switch name {
	case "da", "mt":
		s.CaseFirst = "upper"
	case "fr_CA":
		s.Backwards = true
	case "el", "fa", "he", "hi", "ig", "se", "vi", "wae", "yo":
		s.Normalization = true
	}
	return s
}

// scriptWeights holds a map[string]bool for each locale that has been used: the first weights of its script's letters.
var scriptWeights sync.Map

func (l locale) weightsOfScript() map[string]bool {
	if l.script == nil {
		return nil
	}
	if known, ok := scriptWeights.Load(l); ok {
		return known.(map[string]bool)
	}
	letters := collate.New(language.MustParse(l.tag), collate.Loose)
	weights := map[string]bool{}
	var buffer collate.Buffer
	for _, span := range l.script.R16 {
		for r := rune(span.Lo); r <= rune(span.Hi); r += rune(span.Stride) {
			buffer.Reset()
			if key := letters.KeyFromString(&buffer, string(r)); unicode.IsLetter(r) && len(key) > 0 {
				weights[string(key[:weightSize(key)])] = true
			}
		}
	}
	scriptWeights.Store(l, weights)
	return weights
}
