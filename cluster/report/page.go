package report

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/shardarium/shardarium/cluster/advisor"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/prose"
)

var (
	//go:embed page/*.html
	pageFiles embed.FS
	//go:embed page/page.css
	styleSheet string
	//go:embed page/player.js
	playerScript string
)

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"style":   func() template.CSS { return template.CSS(styleSheet) },
		"script":  func() template.JS { return template.JS(playerScript) },
		"policy":  securityPolicy,
		"plot":    inline,
		"text":    func(value any) string { return pageText(fmt.Sprint(value)) },
		"brief":   func(value any) string { return brief(fmt.Sprint(value)) },
		"bytes":   bytesize.Format,
		"comma":   humanize.Comma,
		"percent": prose.Percent,
		"mark":    func(g advisor.Grade) string { return gradeMarks[g] },
	}).ParseFS(pageFiles, "page/*.html"))
})

// securityPolicy lets the page's own style sheet and script work, and nothing else load or run.
func securityPolicy() string {
	digest := func(source string) string {
		// A browser hashes the text as it parsed it, and a checkout on Windows may have changed the line ends.
		sum := sha256.Sum256([]byte(strings.ReplaceAll(source, "\r\n", "\n")))
		return base64.StdEncoding.EncodeToString(sum[:])
	}
	return fmt.Sprintf("default-src 'none'; style-src 'sha256-%s'; script-src 'sha256-%s'; img-src data:; base-uri 'none'; form-action 'none'",
		digest(styleSheet), digest(playerScript))
}

// inline returns a drawing as an element that is as wide as its parent. Its canvas has escaped all text.
func inline(label string, d drawing) template.HTML {
	return template.HTML(fmt.Sprintf(`<svg width="100%%" height="%d" role="img" aria-label="%s">%s<g class="details">%s</g></svg>`,
		d.height, escape(label), d.shapes, d.details))
}

func (d drawing) bytes() int { return len(d.shapes) + len(d.details) }

// pageText makes a sentence that may quote users' values fit to read. The template escapes it.
func pageText(sentence string) string { return fit(sentence, 1000*letterWidth) }

// An opening is the top of a page: the conclusion, and what it is about.
type opening struct {
	Subject        string
	Headline, Rest string
	Setting        []string
}

// newOpening makes a headline of the conclusion's first sentence.
func newOpening(subject, conclusion string, setting ...string) opening {
	o := opening{Subject: subject, Headline: conclusion, Setting: setting}
	quoted := false
	for i := 0; i+1 < len(conclusion); i++ {
		switch {
		case conclusion[i] == '\\':
			i++
		case conclusion[i] == '"':
			quoted = !quoted
		case !quoted && conclusion[i:i+2] == ". ":
			o.Headline, o.Rest = conclusion[:i+1], conclusion[i+2:]
			return o
		}
	}
	return o
}

// A figure is a drawing on a page, under its heading.
type figure struct {
	Title   string
	Drawing drawing
}

func figureOf(p Picture) figure { return figure{p.Title, p.drawing} }

// The most rows that a page gives to these.
const (
	listedValues = 30
	listedShapes = 20
)

// A list is the first few of some things.
type list[T any] struct {
	Rows []T
	More int64
}

func listOf[T any](all []T, most int) list[T] {
	return list[T]{all[:min(len(all), most)], int64(max(len(all)-most, 0))}
}

func writePage[T simulationPage | advicePage](w io.Writer, name string, page T) error {
	return templates().ExecuteTemplate(w, name, page)
}
