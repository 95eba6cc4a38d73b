package shardarium_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/shardarium/shardarium/"

// layers lists the packages from the bottom up. A package may import only those of earlier layers, and its own
// subpackages or siblings under one entry. docs/architecture.md draws the same order.
var layers = [][]string{
	{"internal/mongoerr", "internal/bytesize", "internal/parallel", "internal/timeline", "internal/splitmix"},
	{"internal/rawbson", "internal/option", "internal/prose", "internal/keysort"},
	{"hash", "internal/order", "internal/fields"},
	{"internal/query", "internal/failpoint", "internal/running"},
	{"shardkey"},
	{"chunk"},
	{"balancer", "internal/replicaset", "internal/store", "internal/sample", "internal/oplog"},
	{"internal/release"},
	{"internal/definition"},
	{"internal/configserver"},
	{"internal/shard"},
	{"internal/migration", "internal/transaction"},
	{"internal/scheduler", "internal/session"},
	{"internal/deployment"},
	{"internal/changestream"},
	{"router"},
	{"internal/keystats"},
	{"cluster"},
	{"internal/command", "cluster/clusterfile"},
	{"cluster/wire"},
}

// layerOf returns a package's layer and the entry that names it. Packages that none names lie above them all.
func layerOf(path string) (layer int, entry string) {
	for layer, entries := range layers {
		for _, entry := range entries {
			if path == entry || strings.HasPrefix(path, entry+"/") && entry != "cluster" {
				return layer, entry
			}
		}
	}
	return len(layers), ""
}

func imports(t *testing.T) map[string][]string {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	require.NoError(t, err)
	all := map[string][]string{}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		all[strings.TrimPrefix(paths[0], module)] = paths[1:]
	}
	return all
}

func TestImportsPointOneWay(t *testing.T) {
	all := imports(t)
	for _, entry := range slices.Concat(layers...) {
		assert.Contains(t, all, entry, "the list of layers names a package that is gone")
	}
	for importer, paths := range all {
		above, own := layerOf(importer)
		for _, path := range paths {
			imported, ours := strings.CutPrefix(path, module)
			if below, entry := layerOf(imported); ours && entry != own {
				assert.Less(t, below, above, "%s imports %s", importer, imported)
			}
			if own != "" && own != "cluster/wire" {
				assert.NotEqual(t, "net", path, "%s must know nothing of sockets", importer)
			}
		}
	}
}
