package configserver

import (
	"errors"
	"slices"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/shardkey"
)

// Split cuts a chunk at ascending points.
func (s *Server) Split(col *Collection, ch chunk.Chunk, points []shardkey.Key, reason string) error {
	pieces, err := col.Table.Split(points...)
	if err != nil {
		return err
	}
	col.Totals.Splits += len(points)
	s.chunksChanged(col, Event{
		Kind: ChunkSplit, Range: ch.Range, Shard: ch.Shard, Chunks: pieces, Reason: reason, past: past{version: ch.Version},
	})
	return nil
}

// Merge joins the chunks that fill a range. If it is one chunk already, nothing changes.
func (s *Server) Merge(col *Collection, r chunk.Range, reason string) error {
	had, before := col.Table.Len(), past{version: col.Table.Version()}
	if s.release.OldForms {
		before.chunks = slices.Collect(col.Table.Overlapping(r))
	}
	merged, err := col.Table.Merge(r)
	if err != nil {
		return s.mergeRefusal(err)
	}
	if col.Table.Len() < had {
		col.Totals.Merges++
		before.merged = had - col.Table.Len() + 1
		s.chunksChanged(col, Event{
			Kind: ChunksMerged, Range: merged.Range, Shard: merged.Shard, Chunks: []chunk.Chunk{merged}, Reason: reason, past: before,
		})
	}
	return nil
}

// mergeRefusal gives a routing table's error the release's code.
func (s *Server) mergeRefusal(err error) error {
	refusal, _ := errors.AsType[*mongoerr.Error](err)
	switch mongoerr.CodeOf(err) {
	case mongoerr.FailedToParse:
		return mongoerr.New(s.release.MergeEmptyCode, "%s", refusal.Message)
	case mongoerr.StaleConfig:
		return mongoerr.New(s.release.MergeMisfitCode, "%s", refusal.Message)
	}
	return err
}

// FlagJumbo marks a chunk, of this size, that can neither move nor split.
func (s *Server) FlagJumbo(col *Collection, ch chunk.Chunk, size chunk.Size) {
	col.Table.SetJumbo(ch.Min, true)
	s.chunksChanged(col, Event{
		Kind: JumboFlagged, Range: ch.Range, Shard: ch.Shard, Size: size, Reason: "it is too big to move, and has nowhere to split",
	})
}

// ClearJumbo lets the balancer try a chunk again. It is named as for [Collection.FindChunk].
func (s *Server) ClearJumbo(col *Collection, which any) error {
	ch, err := col.FindChunk(which, clearJumboCodes)
	if err != nil || !ch.Jumbo {
		return err
	}
	col.Table.SetJumbo(ch.Min, false)
	s.chunksChanged(col, Event{Kind: JumboCleared, Range: ch.Range, Shard: ch.Shard, Reason: ByHand})
	return nil
}

// CheckMigratable refuses a migration while they are barred.
func (c *Collection) CheckMigratable() error {
	if c.Settings.NoMigrations {
		return mongoerr.New(mongoerr.ConflictingOperationInProgress, "migrations of %s are barred; allow them with setAllowMigrations", c.Namespace)
	}
	return nil
}

// CommitMigration gives a range to the recipient. The event names the range, both shards and the size.
func (s *Server) CommitMigration(col *Collection, e Event) error {
	if err := s.Writable(); err != nil {
		return err
	}
	if err := col.CheckMigratable(); err != nil {
		return err
	}
	if err := s.CheckRecipient(e.To); err != nil {
		return err
	}
	had := col.Table.Len()
	moved, err := col.Table.Move(e.Range, e.To, s.clock.Now())
	if err != nil {
		return err
	}
	col.Totals.Splits += col.Table.Len() - had
	col.Totals.Migrations++
	col.Totals.Migrated = col.Totals.Migrated.Add(e.Size)
	e.Kind = MigrationCommitted
	e.Chunks = []chunk.Chunk{moved}
	s.chunksChanged(col, e)
	return nil
}

// AbortMigration counts and logs a migration that failed.
func (s *Server) AbortMigration(col *Collection, e Event) {
	col.Totals.FailedMigrations++
	e.Kind = MigrationAborted
	s.Log(e)
}

func (s *Server) chunksChanged(col *Collection, e Event) {
	col.published = nil
	e.Namespace = col.Namespace
	s.Log(e)
}
