package snapshot

import (
	"fmt"
	"strings"

	"github.com/shardarium/shardarium/internal/prose"
)

// Script returns the mongosh script that makes the change that was planned. It stops at the first command that fails.
// The commands that would clear an obstacle follow as comments, since each needs an operator's judgement.
func (f *Forecast) Script() (string, error) {
	if f.procedure == nil {
		return "", refuse("only a forecast that Plan returned has a script")
	}
	var script strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&script, format+"\n", args...) }
	line("// Written by shardarium plan. Run it through a router: mongosh URI FILE")
	line("// %s", prose.Printable(f.Conclusion))
	if len(f.procedure.added) > 0 {
		line("\n// Fill in each new shard's replica set, as \"name/host:port,host:port\".\nconst hosts = {")
		for _, name := range f.procedure.added {
			line("  %s", command(`%s: "",`, name))
		}
		line("};\nif (Object.values(hosts).includes(\"\")) throw new Error(\"fill in the hosts of the new shards first\");")
	}
	for _, step := range f.procedure.steps {
		if step.command == "" {
			return "", refuse(
				"a script cannot hold this step, as a value in it is disguised or has no form in mongosh: %s", step.text)
		}
		line("\n// %s\n%s;", prose.Printable(step.text), step.command)
	}
	for _, obstacle := range f.Obstacles {
		line("\n// %s", prose.Printable(obstacle.Text+" "+obstacle.Cure))
		if obstacle.Command != "" {
			line("// %s;", obstacle.Command)
		}
	}
	for _, name := range f.procedure.removed {
		line("\n// Repeat this until its state is \"completed\", and only then shut the shard down:")
		line("// %s;", removeCommand(name))
	}
	return script.String(), nil
}
