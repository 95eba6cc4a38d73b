package notebook

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const lesson = `// Lesson 0: sums
//
// Numbers add up.
package main

import "fmt"

const question = "What is 1 + 1?"

// ## A helper

// two is not prose.
func two() int { return 2 }

// Now use it.

var label = "sum:"

func add() {
	if true {
		say(label, two()) // nor is this
	}
}

// It is 2.

const exercise = "Try 1 << 1, " +
	"or _id."

func main() { add() }

func say(words ...any) { fmt.Println(words...) }
`

func TestFromProgram(t *testing.T) {
	n, err := FromProgram(lesson)
	require.NoError(t, err)
	var cells []string
	for _, cell := range n.Cells {
		cells = append(cells, string(cell.Kind)+": "+cell.Source.String())
	}
	assert.Equal(t, []string{
		"markdown: # Lesson 0: sums\n\n**What is 1 + 1?**\n\nNumbers add up.\n\n" + setUpProse,
		"code: " + useCheckout,
		"code: import \"fmt\"\n\nfunc say(words ...any) { fmt.Println(words...) }",
		"markdown: ## A helper",
		"code: // two is not prose.\nfunc two() int { return 2 }",
		"markdown: Now use it.",
		"code: var label = \"sum:\"\n\n%%\nif true {\n\tsay(label, two()) // nor is this\n}",
		"markdown: It is 2.",
		"markdown: ## Try this\n\nTry 1 &lt;&lt; 1, or \\_id.",
	}, cells)
}

func TestALessonNeedsItsParts(t *testing.T) {
	for _, part := range []string{"const question", "const exercise", "func main"} {
		_, err := FromProgram(strings.Replace(lesson, part, part+"2", 1))
		assert.ErrorContains(t, err, "a lesson needs", part)
	}
}

func TestKernel(t *testing.T) {
	var k Kernel
	assemble := func(cell string) Program {
		program, err := k.Assemble(cell)
		require.NoError(t, err)
		return program
	}
	assert.Equal(t, Program{Commands: []string{"go version"}}, assemble("!*go version"))

	assert.Equal(t, "package main\n\n\nfunc main() {}\n\nconst n = 1\n",
		assemble("import \"fmt\"\nconst n = 1").Source, "an unused import is left out")

	assert.Equal(t, "package main\n\nimport \"flag\"\nimport \"fmt\"\n\nfunc main() {\nflag.Parse()\nlocal := n\nfmt.Println(local)\n}\n\nconst n = 1\n",
		assemble("%%\nlocal := n\nfmt.Println(local)").Source, "imports and declarations carry over")

	assert.Equal(t, "package main\n\n\nfunc main() {}\n\nconst n = 2\n",
		assemble("const n = 2").Source, "a declaration replaces its namesake, and main is forgotten")

	_, err := k.Assemble("%reset")
	assert.ErrorContains(t, err, `"%reset" is not supported`)
}

func TestStore(t *testing.T) {
	var cell Cell
	require.NoError(t, cell.Store("a\nb\n", []string{"<div><svg >\n</svg></div>"}))
	require.Len(t, cell.Outputs, 2)
	assert.Equal(t, Lines{"a\n", "b\n"}, cell.Outputs[0].Text)
	assert.Equal(t, map[string]Lines{"image/svg+xml": {"<svg >\n", "</svg>"}}, cell.Outputs[1].Data)

	assert.ErrorContains(t, cell.Store("", []string{"<p>words</p>"}), "not an SVG")
}
