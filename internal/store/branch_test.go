package store

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// A clone copies its tables, so it says what a branch must hold.
func TestABranchBehavesAsAClone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		type pair struct{ shared, copied *Collection }
		trunk := New()
		require.NoError(t, trunk.CreateIndex(must(NewIndexSpec(IndexSpec{Key: parse("{u: 1}"), Unique: true}))))
		pairs := []pair{{trunk, trunk.Clone()}}
		small := rapid.IntRange(0, 7)
		t.Repeat(map[string]func(*rapid.T){
			"branch": func(*rapid.T) { pairs = append(pairs, pair{trunk.Branch(), trunk.Clone()}) },
			"repack": func(*rapid.T) { trunk.Repack() },
			"release": func(t *rapid.T) {
				if len(pairs) > 3 {
					pairs[1].shared.Release()
					pairs = slices.Delete(pairs, 1, 2)
				}
			},
			"write": func(t *rapid.T) {
				for range 4 {
					p := rapid.SampledFrom(pairs).Draw(t, "side")
					doc := parse(fmt.Sprintf("{_id: %d, u: %d}", small.Draw(t, "_id"), small.Draw(t, "u")))
					deletes := rapid.Bool().Draw(t, "deletes")
					write := func(c *Collection) (err error) {
						switch id, _, found := c.ByID(idOf(doc)); {
						case !found:
							_, err = c.Insert(doc, nil)
						case deletes:
							c.Delete(id)
						default:
							err = c.Replace(id, doc)
						}
						return err
					}
					require.Equal(t, write(p.copied), write(p.shared))
				}
			},
			"": func(t *rapid.T) {
				for _, p := range pairs {
					require.Equal(t, p.copied.Size(), p.shared.Size())
					for _, q := range []Query{ask("{}", ""), ask("{u: {$gte: 2}}", ""), ask("{_id: {$lt: 5}}", "")} {
						want, _, _ := p.copied.Find(nil, q)
						got, _, _ := p.shared.Find(nil, q)
						require.Equal(t, printed(want), printed(got))
					}
				}
			},
		})
	})
}
