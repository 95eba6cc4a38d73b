package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/shardarium/shardarium/cluster/report/internal/scene"
	"github.com/shardarium/shardarium/internal/prose"
)

//go:embed web
var web embed.FS

// source returns one of the embedded files as a browser will hash it: a checkout on Windows may change line ends.
func source(name string) string {
	text, err := web.ReadFile("web/" + name)
	if err != nil {
		panic(err) // the names are fixed
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

var markup = sync.OnceValue(func() *template.Template {
	text := func(s string) string { return prose.Printable(scene.Brief(s, 1000)) }
	return template.Must(template.New("").Funcs(template.FuncMap{"text": text}).Parse(source("page.html")))
})

var sharedStyles = []string{"base.css", "stage.css", "marks.css", "film.css", "sections.css", "tables.css"}

// A document is all that the template needs.
type document struct {
	Style  template.CSS
	Script template.JS
	Policy string
	Report *Report // nil on the live page
	Still  template.HTML
}

// newDocument gives a page a policy that lets its own style sheet and script work, and nothing else load or run.
func newDocument(module string, styles ...string) document {
	var style string
	for _, name := range styles {
		style += source(name)
	}
	script := link(module)
	return document{
		Style:  template.CSS(style),
		Script: template.JS(script),
		Policy: fmt.Sprintf(
			"default-src 'none'; style-src %s; script-src %s; img-src data:; base-uri 'none'; form-action 'none'",
			digest(style), digest(script)),
	}
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// Write writes a report as one file that loads nothing.
func Write(w io.Writer, r *Report) error {
	d := newDocument("report.js", sharedStyles...)
	d.Report, d.Still = r, template.HTML(r.Still)
	return markup().Execute(w, d)
}

// WriteLive writes the live page, which may talk to the server that it came from.
func WriteLive(w io.Writer) error {
	d := newDocument("live.js", append(slices.Clone(sharedStyles), "live.css")...)
	d.Policy += "; connect-src 'self'"
	return markup().Execute(w, d)
}
