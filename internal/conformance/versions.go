package conformance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A PerVersion holds a value for each of some versions of MongoDB.
// In JSON, versions with the same value share a key: {"8.0": 1, "7.0 5.0": 2}.
type PerVersion[T any] map[string]T

func (p *PerVersion[T]) set(version string, value T) {
	if *p == nil {
		*p = PerVersion[T]{}
	}
	(*p)[version] = value
}

// groups lists the versions that have equal values, newest first.
func (p PerVersion[T]) groups() [][]string {
	var groups [][]string
	for _, version := range newestFirst(slices.Collect(maps.Keys(p))) {
		text := toJSON(p[version])
		i := slices.IndexFunc(groups, func(group []string) bool { return bytes.Equal(toJSON(p[group[0]]), text) })
		if i < 0 {
			groups = append(groups, []string{version})
		} else {
			groups[i] = append(groups[i], version)
		}
	}
	return groups
}

// MarshalJSON states each distinct value once.
func (p PerVersion[T]) MarshalJSON() ([]byte, error) {
	var members []string
	for _, group := range p.groups() {
		members = append(members, fmt.Sprintf("%q:%s", strings.Join(group, " "), toJSON(p[group[0]])))
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}

// UnmarshalJSON gives each version that a key names the key's value.
func (p *PerVersion[T]) UnmarshalJSON(text []byte) error {
	var grouped map[string]T
	if err := json.Unmarshal(text, &grouped); err != nil {
		return err
	}
	for versions, value := range grouped {
		for version := range strings.FieldsSeq(versions) {
			p.set(version, value)
		}
	}
	return nil
}

func newestFirst(versions []string) []string {
	slices.Sort(versions)
	slices.Reverse(versions)
	return versions
}

func (t *Transcript) addVersion(version string) {
	if !slices.Contains(t.Versions, version) {
		t.Versions = newestFirst(append(t.Versions, version))
	}
}

// stepsOn lists the steps that are played on a version, heeding the "only" of each step and of its case.
func (t *Transcript) stepsOn(version string) []*Step {
	var steps []*Step
	caseIsPlayed := true
	for i := range t.Steps {
		step := &t.Steps[i]
		played := step.Only == nil || slices.Contains(step.Only, version)
		if step.Case != "" {
			caseIsPlayed = played
		}
		if played && caseIsPlayed {
			steps = append(steps, step)
		}
	}
	return steps
}

// wantOn returns nil if the step has no answer recorded for the version.
func (s *Step) wantOn(version string) *want {
	if s.Want != nil {
		return s.Want
	}
	return s.Wants[version]
}

// spellOutAnswers gives each version its own copy of the answers that all share.
func (t *Transcript) spellOutAnswers() {
	for _, version := range t.Versions {
		for _, step := range t.stepsOn(version) {
			if step.Want != nil {
				step.Wants.set(version, step.Want)
			}
		}
	}
	for i := range t.Steps {
		t.Steps[i].Want = nil
	}
}

// shareAnswers undoes spellOutAnswers where every version that plays a step gave the same answer.
func (t *Transcript) shareAnswers() {
	players := map[*Step][]string{}
	for _, version := range newestFirst(slices.Clone(t.Versions)) {
		for _, step := range t.stepsOn(version) {
			players[step] = append(players[step], version)
		}
	}
	for step, versions := range players {
		groups := step.Wants.groups()
		if len(groups) == 1 && slices.Equal(groups[0], versions) {
			step.Want = step.Wants[versions[0]]
			step.Wants = nil
		}
	}
}
