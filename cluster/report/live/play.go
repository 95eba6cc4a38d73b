package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report/internal/scene"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/option"
	"github.com/shardarium/shardarium/shardkey"
)

// Options say what [Play] opens on. The reader can change all but the seed.
type Options struct {
	// Data is a file's documents. Without it, the page opens on a shop's made-up orders.
	Data *workload.Dataset
	// Key defaults to a rising one.
	Key shardkey.Pattern
	// Shards defaults as a cluster's does. So does Version, unless Data has one.
	Shards  int
	Version cluster.Version
	Seed    uint64
}

// Play returns a page with a cluster of its own, which starts to run when the page does.
// The context only bounds the preparing of the data.
func Play(ctx context.Context, options ...Options) (*Page, error) {
	o, err := option.One(options)
	if err != nil {
		return nil, err
	}
	p := &player{scripts: readyMade(), seed: o.Seed, pace: defaultPace}
	first := p.scripts[0]
	if o.Data != nil {
		if first, err = scriptOf(ctx, o.Data); err != nil {
			return nil, err
		}
		p.scripts = append(p.scripts, first)
		o.Version = cmp.Or(o.Version, o.Data.Version)
	}
	s := setup{
		Workload: first.Name,
		Keys:     first.Keys[:1],
		Shards:   cmp.Or(o.Shards, 4),
		Version:  cmp.Or(o.Version, cluster.MongoDB80),
	}
	if !o.Key.IsZero() {
		s.Keys = []string{o.Key.String()}
	}
	if err := p.restart(s); err != nil {
		return nil, err
	}
	return &Page{source: p}, nil
}

// A setup is how a run begins.
type setup struct {
	Workload string          `json:"workload"`
	Keys     []string        `json:"keys"` // one, or two to compare
	Shards   int             `json:"shards"`
	Version  cluster.Version `json:"version"`
	// Skip is how many operations are sent at once, before anything is shown.
	Skip   int  `json:"skip,omitempty"`
	Paused bool `json:"paused,omitempty"`
}

var versions = []cluster.Version{cluster.MongoDB80, cluster.MongoDB70, cluster.MongoDB50}

// In operations, or operations a second.
const (
	defaultPace = 60
	maxPace     = 10_000
	maxSkip     = 5000
)

// A player sends a script's operations to one or two clusters, at a pace.
type player struct {
	scripts []script
	seed    uint64

	setup   setup
	feed    *feed
	runs    []*run
	started int // counts the restarts
	notice  string

	pace     float64
	paused   bool
	until    cluster.EventKind // pauses the player, if it is set
	owed     float64           // operations that are due
	achieved float64
}

// restart replaces the clusters, unless it fails.
func (p *player) restart(s setup) error {
	i := slices.IndexFunc(p.scripts, func(candidate script) bool { return candidate.Name == s.Workload })
	switch {
	case i < 0:
		return fmt.Errorf("there is no workload %q", s.Workload)
	case len(s.Keys) < 1 || len(s.Keys) > 2:
		return errors.New("give one key, or two to compare")
	case s.Shards < 1 || s.Shards > MaxShards:
		return fmt.Errorf("the page runs from 1 to %d shards, not %d", MaxShards, s.Shards)
	case s.Skip > maxSkip:
		return fmt.Errorf("at most %d operations can be skipped", maxSkip)
	}
	f := newFeed(p.scripts[i])
	runs, err := p.newRuns(p.scripts[i], s, f)
	if err != nil {
		f.stop()
		return err
	}
	if p.feed != nil {
		p.feed.stop()
	}
	p.setup, p.feed, p.runs, p.notice, p.until = s, f, runs, p.scripts[i].notice, ""
	p.started++
	for n := 0; n < s.Skip && !f.ended(); n++ {
		p.sendNext()
	}
	p.paused = s.Paused
	return nil
}

func (p *player) newRuns(sc script, s setup, f *feed) (runs []*run, err error) {
	for _, text := range s.Keys {
		key, err := parseKey(text)
		if err != nil {
			return nil, err
		}
		if err := checkFields(key, f.comingInserts(), sc); err != nil {
			return nil, err
		}
		r, err := newRun(sc, key, cluster.Options{Shards: s.Shards, Version: s.Version, Seed: p.seed})
		if err != nil {
			return nil, err
		}
		runs = append(runs, r)
	}
	return runs, nil
}

// advance gives up what it cannot send within a tick, so a slow machine slows the run and not the controls.
func (p *player) advance(elapsed time.Duration) {
	if p.paused {
		p.owed = 0
		return
	}
	p.owed = min(p.owed+p.pace*elapsed.Seconds(), max(p.pace/4, 1))
	sent := 0
	for began := time.Now(); p.owed >= 1 && !p.paused && time.Since(began) < tick; sent++ {
		p.owed--
		p.sendOrEnd()
	}
	weight := min(elapsed.Seconds(), 1) // a mean over about the last second
	p.achieved += weight * (float64(sent)/elapsed.Seconds() - p.achieved)
}

// sendOrEnd pauses at the end of a file. A made-up workload starts again, which keeps the memory level.
func (p *player) sendOrEnd() (happened bool) {
	if !p.feed.ended() {
		return p.sendNext()
	}
	again := p.setup
	again.Skip, again.Paused = 0, p.paused
	if again.Workload == yourFile || p.restart(again) != nil {
		p.paused, p.notice = true, "Every document has arrived."
	} else {
		p.notice = fmt.Sprintf("The collection reached %s documents, so the run has started again.",
			humanize.Comma(MaxDocuments))
	}
	return true
}

// sendNext sends one operation to every cluster, and reports whether an event worth a line came of its time.
func (p *player) sendNext() (happened bool) {
	op := p.feed.next()
	for _, r := range p.runs {
		_, _ = r.send(op) // the run counts its refusals
	}
	return p.takeEvents()
}

func (p *player) takeEvents() (happened bool) {
	for _, r := range p.runs {
		r.finishDrains()
		for _, e := range r.takeEvents() {
			r.note(e)
			happened = happened || scene.Telling(e) || e.Kind == cluster.MigrationStarted
			if e.Kind == p.until {
				p.paused, p.until = true, ""
			}
		}
	}
	return happened
}

func (p *player) do(c command) error {
	switch c.Do {
	case restart:
		return p.restart(c.Setup)
	case useFile:
		return p.useFile(c.file)
	case setPace:
		if c.Pace < 1 || c.Pace > maxPace {
			return fmt.Errorf("the pace is from 1 to %d operations a second, not %g", maxPace, c.Pace)
		}
		p.pace = c.Pace
	case pause:
		p.paused, p.until = true, ""
	case resume:
		p.takeEvents() // only an event still to come should pause it
		p.paused, p.until, p.achieved = false, c.Until, p.pace
	case step:
		p.step()
	case nextEvent:
		p.runToEvent()
	default:
		return p.administer(c)
	}
	return nil
}

// administer also runs up to the command's Until, if it names an event that has not come of it at once.
func (p *player) administer(c command) error {
	err := administer(p.sides(), c)
	if err == nil && c.Until != "" {
		p.paused, p.until = false, c.Until
	}
	p.takeEvents()
	return err
}

func (p *player) step() {
	p.paused = true
	if p.feed.ended() {
		p.sendOrEnd()
		return
	}
	op := p.feed.next()
	for _, r := range p.runs {
		r.step(op)
	}
	p.takeEvents()
}

func (p *player) runToEvent() {
	p.paused, p.notice = true, ""
	for range maxSkip {
		if p.sendOrEnd() {
			return
		}
	}
	p.notice = fmt.Sprintf("No chunk split or moved in %s operations.", humanize.Comma(maxSkip))
}

func (p *player) useFile(file *script) error {
	if file == nil {
		return errors.New("post the file's bytes to /file")
	}
	before := p.scripts
	p.scripts = append(readyMade(), *file)
	err := p.restart(setup{Workload: yourFile, Keys: file.Keys[:1], Shards: p.setup.Shards, Version: p.setup.Version})
	if err != nil {
		p.scripts = before
	}
	return err
}

func (p *player) sides() (sides []*side) {
	for _, r := range p.runs {
		sides = append(sides, r.side)
	}
	return sides
}

func (p *player) view() *view {
	v := &view{Run: p.started, Notice: p.notice}
	v.Play = &playView{Setup: p.setup, Versions: versions, Paused: p.paused, Pace: p.pace, Achieved: p.achieved}
	for _, s := range p.scripts {
		v.Play.Workloads = append(v.Play.Workloads, s.workloadChoice)
	}
	coming := p.feed.comingInserts()
	for _, r := range p.runs {
		v.Sides = append(v.Sides, r.view(coming))
	}
	return v
}
