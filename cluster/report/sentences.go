package report

import (
	"strings"

	"github.com/shardarium/shardarium/cluster/report/internal/scene"
	"github.com/shardarium/shardarium/cluster/workload"
)

// assumed lists what a conclusion rests on, and then the lesser notes.
func assumed(assumptions []workload.Assumption, notes []string) (texts []string) {
	for _, a := range assumptions {
		texts = append(texts, a.Text)
	}
	return sentences(append(texts, notes...))
}

// sentences gives each text a full stop, and keeps one that quotes a long value within bounds.
func sentences(texts []string) (tidy []string) {
	for _, text := range texts {
		if text != "" {
			tidy = append(tidy, sentence(text))
		}
	}
	return tidy
}

func sentence(text string) string {
	if text != "" && text[len(text)-1] != '.' {
		text += "."
	}
	return scene.Brief(text, 1000)
}

// firstSentence splits a conclusion after its first sentence. A full stop within a quoted value does not end one.
func firstSentence(conclusion string) (first, rest string) {
	quoted := false
	for i := 0; i+1 < len(conclusion); i++ {
		switch {
		case conclusion[i] == '\\':
			i++
		case conclusion[i] == '"':
			quoted = !quoted
		case !quoted && conclusion[i:i+2] == ". ":
			return conclusion[:i], conclusion[i+2:]
		}
	}
	return strings.TrimSuffix(conclusion, "."), ""
}
