package collation

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/shardarium/shardarium/internal/mongoerr"
)

// A locale is how x/text is made to sort as one of MongoDB's locales does.
type locale struct {
	tag     string // x/text's name for it
	scripts string // those whose letters come before all others, which x/text cannot arrange
}

// locales are those whose order agrees with MongoDB's on ../testdata/letters.
var locales = func() map[string]locale {
	table := map[string]locale{}
	for scripts, names := range map[string]string{
		"": `af ca cs cy de de_AT en en_US eo es et fil fo fr ga ha hu id ig is it kl lb ln lt ms mt nb nl nn om pl
			pt ro se sk sl sq sv sw to tr vi yo zu`,
		"Latin Cyrillic": "bs hr sr_Latn",
		"Cyrillic":       "be bg ru uk",
		"Greek":          "el",
		"Arabic":         "fa ur",
		"Hebrew":         "he",
		"Armenian":       "hy",
		"Georgian":       "ka",
		"Han":            "zh zh_Hant",
		"Devanagari":     "hi",
		"Thai":           "th",
	} {
		for name := range strings.FieldsSeq(names) {
			table[name] = locale{tag: cmp.Or(sameRulesAs[name], strings.ReplaceAll(name, "_", "-")), scripts: scripts}
		}
	}
	return table
}()

// sameRulesAs serves locales whose own rules x/text does not find.
var sameRulesAs = map[string]string{"nb": "nn", "bs": "hr", "sr_Latn": "hr"}

// otherLocales are MongoDB's too, but x/text lacks their rules or has older ones.
var otherLocales = strings.Fields(`am ar as az bn bo bs_Cyrl chr da dsb dz ee en_US_POSIX fa_AF fi fr_CA gl gu
	haw hsb ja kk km kn ko kok ky lkt lo lv mk ml mn mr my ne or pa ps si smn sr ta te ug wae yi`)

func checkLocale(name string) error {
	if _, ok := locales[name]; ok {
		return nil
	}
	base, _, _ := strings.Cut(name, "@collation=")
	if _, isVariant := locales[base]; isVariant || slices.Contains(otherLocales, base) {
		return mongoerr.Unsupported("the collation locale %q", name)
	}
	return mongoerr.New(mongoerr.BadValue,
		`%q is not a collation locale; most are a bare language, such as "en" or "fr"`, name)
}

func defaultsOf(name string) spec {
	s := spec{
		Locale: name, CaseFirst: "off", Strength: 3,
		Alternate: "non-ignorable", MaxVariable: "punct", Version: icuVersion,
	}
	switch name {
	case "mt":
		s.CaseFirst = "upper"
	case "th":
		s.Alternate = "shifted"
		s.Normalization = true
	case "el", "fa", "he", "hi", "ig", "vi", "yo":
		s.Normalization = true
	}
	return s
}

// scriptWeights holds, for each locale that has been used, the set of the weights of its scripts' letters.
var scriptWeights sync.Map

func (l locale) weightsOfScript() map[string]bool {
	if l.scripts == "" {
		return nil
	}
	if known, ok := scriptWeights.Load(l); ok {
		return known.(map[string]bool)
	}
	letters := collate.New(language.MustParse(l.tag), collate.Loose)
	weights := map[string]bool{}
	var buffer collate.Buffer
	for script := range strings.FieldsSeq(l.scripts) {
		for r := range rune(math.MaxUint16) {
			if !unicode.IsLetter(r) || !unicode.Is(unicode.Scripts[script], r) {
				continue
			}
			buffer.Reset()
			if key := letters.KeyFromString(&buffer, string(r)); len(key) > 0 {
				weights[string(key[:weightSize(key)])] = true
			}
		}
	}
	scriptWeights.Store(l, weights)
	return weights
}
