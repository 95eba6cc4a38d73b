package conformance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
)

// An answer is what one step showed on one cluster, from the strictest view to the loosest.
type answer struct {
	exact    json.RawMessage
	anyShard json.RawMessage // the same without shard names
	spread   *spread
	message  string // the server's own words: shown beside a disagreement, never compared
	err      error
}

// A want is the strictest view on which every real run agreed.
type want struct {
	Exact    json.RawMessage `json:"exact,omitempty"`
	AnyShard json.RawMessage `json:"anyShard,omitempty"`
	Spread   *spread         `json:"spread,omitempty"`
	Varies   bool            `json:"varies,omitempty"`
}

// A spread holds the lowest and highest figures seen over the runs.
type spread struct {
	Docs   []span `json:"docs"` // a shard, fullest first
	Chunks span   `json:"chunks"`
	Jumbo  span   `json:"jumbo"`
}

type span [2]int64

func (s span) cover(o span) span { return span{min(s[0], o[0]), max(s[1], o[1])} }

func (s span) holds(o span, slack int64) bool { return o[0] >= s[0]-slack && o[1] <= s[1]+slack }

func newSpread(docs []int64, chunks, jumbo int64) *spread {
	s := &spread{Chunks: span{chunks, chunks}, Jumbo: span{jumbo, jumbo}}
	for _, n := range docs {
		s.Docs = append(s.Docs, span{n, n})
	}
	return s
}

func (s *spread) docs(rank int) span {
	if rank < len(s.Docs) {
		return s.Docs[rank]
	}
	return span{}
}

func (s *spread) cover(o *spread) *spread {
	both := &spread{Chunks: s.Chunks.cover(o.Chunks), Jumbo: s.Jumbo.cover(o.Jumbo)}
	for rank := range max(len(s.Docs), len(o.Docs)) {
		both.Docs = append(both.Docs, s.docs(rank).cover(o.docs(rank)))
	}
	return both
}

// A Slack is how far a step's answer may lie outside the recorded spread.
type Slack struct {
	Docs   int64 `json:"docs,omitempty"` // on each shard
	Chunks int64 `json:"chunks,omitempty"`
	Jumbo  int64 `json:"jumbo,omitempty"`
}

func (s *spread) holds(o *spread, allowed Slack) bool {
	for rank := range max(len(s.Docs), len(o.Docs)) {
		if !s.docs(rank).holds(o.docs(rank), allowed.Docs) {
			return false
		}
	}
	return s.Chunks.holds(o.Chunks, allowed.Chunks) && s.Jumbo.holds(o.Jumbo, allowed.Jumbo)
}

// agree starts from the view named by loosest, for steps on which runs could agree by luck.
func agree(runs []answer, loosest string) *want {
	first := runs[0]
	same := func(view func(answer) json.RawMessage) bool {
		differs := func(a answer) bool { return !bytes.Equal(view(a), view(first)) }
		return view(first) != nil && !slices.ContainsFunc(runs, differs)
	}
	switch {
	case first.exact == nil:
		return nil
	case loosest == "" && same(func(a answer) json.RawMessage { return a.exact }):
		return &want{Exact: first.exact}
	case loosest != "spread" && same(func(a answer) json.RawMessage { return a.anyShard }):
		return &want{AnyShard: first.anyShard}
	case first.spread != nil:
		all := first.spread
		for _, a := range runs {
			all = all.cover(a.spread)
		}
		return &want{Spread: all}
	}
	return &want{Varies: true}
}

// differs describes how the answer departs from w, or returns "".
func (a answer) differs(w *want, allowed Slack) string {
	report := func(want, got json.RawMessage) string {
		if bytes.Equal(want, got) {
			return ""
		}
		return fmt.Sprintf("want %.600s\n\tgot  %.600s %s", want, got, a.message)
	}
	switch {
	case a.err != nil:
		return a.err.Error()
	case w == nil && a.exact != nil:
		return "the step was never recorded"
	case w == nil || w.Varies:
		return ""
	case w.Exact != nil:
		return report(w.Exact, a.exact)
	case w.AnyShard != nil && a.anyShard != nil:
		return report(w.AnyShard, a.anyShard)
	case w.Spread != nil && a.spread != nil:
		if w.Spread.holds(a.spread, allowed) {
			return ""
		}
		return report(toJSON(w.Spread), toJSON(a.spread))
	}
	return report(toJSON(w), a.exact)
}
