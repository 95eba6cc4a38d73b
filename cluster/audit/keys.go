package audit

import (
	"slices"
	"strings"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/clusterfile"
	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/shardkey"
)

// keys knows which shard key each collection has, or will have once it is created, and what to call it.
type keys struct {
	d    *deployment.Deployment
	file *clusterfile.File
	used map[*clusterfile.Rule]bool
	// tables has a table of one chunk for each key.
	tables []*chunk.Table
	// databases has the first few that each wildcard matched.
	databases map[string][]string
}

func newKeys(d *deployment.Deployment, file *clusterfile.File) *keys {
	return &keys{d: d, file: file, used: map[*clusterfile.Rule]bool{}, databases: map[string][]string{}}
}

func (k *keys) use(ns cluster.Namespace) { k.used[k.file.Match(ns)] = true }

// of returns the zero Pattern for a collection that is not sharded.
func (k *keys) of(ns cluster.Namespace) shardkey.Pattern {
	k.use(ns)
	if col := k.d.Config.Collection(ns); col != nil {
		return col.Key()
	}
	if rule := k.d.RuleFor(ns); rule != nil && k.d.Config.View(ns) == nil {
		return rule.Key
	}
	return shardkey.Pattern{}
}

func (k *keys) table(key shardkey.Pattern) *chunk.Table {
	for _, table := range k.tables {
		if table.Pattern().Equal(key) {
			return table
		}
	}
	whole := chunk.Chunk{Range: chunk.Range{Min: key.Min(), Max: key.Max()}, Shard: "one"}
	table, _ := chunk.NewTable(key, []chunk.Chunk{whole}) // one chunk of all keys is a valid table
	k.tables = append(k.tables, table)
	return table
}

// Many suites make a database for each test, with a random name. Beyond so many, they are listed as one.
const listedDatabases = 10

// names returns what to list a collection's shapes under, and a name that is the same on every run:
// in the place of a database that a wildcard matches, it has the wildcard.
func (k *keys) names(ns cluster.Namespace) (listed, general string) {
	database := ns.Database()
	rule := k.file.Match(ns)
	for i := 0; rule == nil && i < len(k.file.Rules); i++ {
		if other := &k.file.Rules[i]; other.MatchesDatabase(database) {
			rule = other
		}
	}
	if rule == nil || !strings.Contains(cluster.Namespace(rule.Name).Database(), "*") {
		return string(ns), string(ns)
	}
	wildcard := cluster.Namespace(rule.Name).Database()
	general = wildcard + "." + ns.Collection()
	if !slices.Contains(k.databases[wildcard], database) {
		if len(k.databases[wildcard]) == listedDatabases {
			return general, general
		}
		k.databases[wildcard] = append(k.databases[wildcard], database)
	}
	return string(ns), general
}

// standsForSeveral reports whether a general name's wildcard has matched more than one database.
func (k *keys) standsForSeveral(general string) bool {
	return len(k.databases[cluster.Namespace(general).Database()]) > 1
}

func (k *keys) unusedRules() []string {
	unused := []string{}
	for i := range k.file.Rules {
		if rule := &k.file.Rules[i]; !k.used[rule] {
			unused = append(unused, rule.Name)
		}
	}
	return unused
}
