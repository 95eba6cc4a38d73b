package command

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/query/pipeline"
	"github.com/shardarium/shardarium/internal/query/project"
	queryupdate "github.com/shardarium/shardarium/internal/query/update"
	"github.com/shardarium/shardarium/internal/release"
)

var rewrite = flag.Bool("update", false, "rewrite docs/supported.md")

const supportedIntroduction = `# What is supported

Each name is listed under the first simulated version of MongoDB that has it. An earlier version refuses it, as MongoDB does.
"Refused" names are MongoDB's and not Shardarium's: they get error 115, which names them. A command that is not listed gets error 59.
[Compatibility](compatibility.md) says where answers differ.

This page is written from the code's own tables, by ` + "`go test ./internal/command -run Supported -update`.\n"

func TestSupportedPageIsUpToDate(t *testing.T) {
	const path = "../../docs/supported.md"
	page := supportedPage()
	if *rewrite {
		require.NoError(t, os.WriteFile(path, []byte(page), 0o644))
	}
	written, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, page, string(written), "run go test ./internal/command -run Supported -update")
}

func supportedPage() string {
	var page strings.Builder
	page.WriteString(supportedIntroduction)
	section := func(title string, since func(string) int, supported, refused []string) {
		fmt.Fprintf(&page, "\n## %s\n\n| From | Names |\n|---|---|\n", title)
		row := func(label string, names []string) {
			if len(names) > 0 {
				fmt.Fprintf(&page, "| %s | `%s` |\n", label, strings.Join(slices.Sorted(slices.Values(names)), "`, `"))
			}
		}
		byVersion := map[int][]string{}
		for _, name := range supported {
			byVersion[since(name)] = append(byVersion[since(name)], name)
		}
		for _, major := range slices.Sorted(maps.Keys(byVersion)) {
			row(fmt.Sprintf("%d.0", major), byVersion[major])
		}
		row("Refused", refused)
	}
	inAll := func(string) int { return release.All[len(release.All)-1].Major }

	section("Commands", commandSince, slices.Collect(maps.Keys(commands)), authenticationCommands)
	section("Filter operators", inAll, match.Operators(), nil)
	section("Projection operators", inAll, project.FindOperators(), nil)
	section("Update operators", inAll, queryupdate.Operators(), nil)
	section("Stages of an update", inAll, queryupdate.Stages(), nil)
	supported, refused := pipeline.StageNames()
	section("Aggregation stages", pipeline.Since, supported, refused)
	supported, refused = pipeline.AccumulatorNames()
	section("Accumulators", pipeline.Since, supported, refused)
	supported, refused = pipeline.WindowOperatorNames()
	section("Window operators, besides the accumulators", pipeline.Since, supported, refused)
	expressions := expr.Operators()
	section("Expression operators", func(name string) int { return expressions[name] },
		slices.Collect(maps.Keys(expressions)), expr.Unsupported())
	section("Fail points", inAll, slices.Collect(maps.Keys(failPointKinds)), nil)
	return page.String()
}

func commandSince(name string) (major int) {
	for _, r := range release.All {
		if r.CheckCommand(name) == nil {
			major = r.Major
		}
	}
	return major
}
