package notebook

import (
	"errors"
	"fmt"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

const (
	setUpProse = "The next two cells point the kernel at this checkout, and declare what the others share. " +
		"Each cell runs as a fresh program, so each builds the cluster that it needs."
	// The module is not published, so the kernel's own `go get` cannot add the requirement.
	useCheckout = `!*go mod edit -require github.com/shardarium/shardarium@v0.0.0` +
		` -replace "github.com/shardarium/shardarium=${GONB_DIR}/../.."`
)

// FromProgram makes a notebook, with no outputs yet, from a lesson's source:
//
//   - The package comment is the title, a blank line, and the introduction.
//   - The constants question and exercise open and close the lesson.
//   - A comment that stands alone between declarations is prose, in Markdown.
//   - A function that main names is a step. Its body becomes a cell, after the other
//     declarations that precede it with no prose between.
//   - The imports, and whatever follows main, go in a cell at the top.
func FromProgram(text string) (*Notebook, error) {
	src, err := parse(text)
	if err != nil {
		return nil, err
	}
	question, exercise := src.constant("question"), src.constant("exercise")
	mainAt := slices.IndexFunc(src.file.Decls, func(d ast.Decl) bool { return nameOf(d) == "main" })
	if src.file.Doc == nil || question == "" || exercise == "" || mainAt < 0 {
		return nil, errors.New("a lesson needs a package comment, the string constants question and exercise, and main")
	}
	main := src.file.Decls[mainAt]

	var shared []string
	var body []ast.Node
	for i, decl := range src.file.Decls {
		switch name := nameOf(decl); {
		case isImport(decl) || i > mainAt:
			shared = append(shared, src.declaration(decl))
		case name != "main" && name != "question" && name != "exercise":
			body = append(body, decl)
		}
	}
	body = append(body, src.prose()...)
	slices.SortFunc(body, func(a, b ast.Node) int { return int(a.Pos() - b.Pos()) })

	n := empty()
	title, introduction, _ := strings.Cut(markdown(src.file.Doc), "\n\n")
	n.add(Markdown, fmt.Sprintf("# %s\n\n**%s**\n\n%s\n\n%s", title, question, introduction, setUpProse))
	n.add(Code, useCheckout)
	n.add(Code, strings.Join(shared, "\n\n"))
	src.addBody(n, body, identifiers(main))
	n.add(Markdown, "## Try this\n\n"+escapeMarkdown.Replace(exercise))
	return n, nil
}

// The exercise is plain text, since the program prints it too.
var escapeMarkdown = strings.NewReplacer(`\`, `\\`, "_", `\_`, "*", `\*`, "$", `\$`, "<", "&lt;")

func (s source) addBody(n *Notebook, body []ast.Node, steps map[string]bool) {
	var pending []string
	flush := func() {
		if len(pending) > 0 {
			n.add(Code, strings.Join(pending, "\n\n"))
		}
		pending = nil
	}
	for _, node := range body {
		if comment, ok := node.(*ast.CommentGroup); ok {
			flush()
			n.add(Markdown, markdown(comment))
		} else if step, ok := node.(*ast.FuncDecl); ok && steps[nameOf(step)] {
			statements := strings.ReplaceAll(s.between(step.Body.Lbrace+1, step.Body.Rbrace), "\n\t", "\n")
			pending = append(pending, "%%\n"+strings.TrimSpace(statements))
			flush()
		} else {
			pending = append(pending, s.declaration(node.(ast.Decl)))
		}
	}
	flush()
}

func markdown(comment *ast.CommentGroup) string { return strings.TrimSpace(comment.Text()) }

// A source is one Go file, with its text.
type source struct {
	text  string
	file  *ast.File
	files *token.FileSet
}

func parse(text string) (source, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "main.go", text, parser.ParseComments|parser.SkipObjectResolution)
	return source{text, file, files}, err
}

func (s source) between(from, to token.Pos) string {
	return s.text[s.files.Position(from).Offset:s.files.Position(to).Offset]
}

func (s source) declaration(decl ast.Decl) string { return s.between(startOf(decl), decl.End()) }

// prose returns the comments that belong to no declaration.
func (s source) prose() (comments []ast.Node) {
	for _, comment := range s.file.Comments {
		holds := func(decl ast.Decl) bool { return startOf(decl) <= comment.Pos() && comment.Pos() < decl.End() }
		if comment.Pos() > s.file.Package && !slices.ContainsFunc(s.file.Decls, holds) {
			comments = append(comments, comment)
		}
	}
	return comments
}

// constant returns the value of a constant made of string literals, or "" if there is none.
func (s source) constant(name string) string {
	for _, decl := range s.file.Decls {
		if group, ok := decl.(*ast.GenDecl); ok && group.Tok == token.CONST && nameOf(decl) == name {
			_, expression, _ := strings.Cut(s.between(decl.Pos(), decl.End()), "=")
			if result, err := types.Eval(s.files, nil, token.NoPos, expression); err == nil && result.Value != nil && result.Value.Kind() == constant.String {
				return constant.StringVal(result.Value)
			}
		}
	}
	return ""
}

// startOf is where a declaration begins, counting its doc comment.
func startOf(decl ast.Decl) token.Pos {
	if function, ok := decl.(*ast.FuncDecl); ok && function.Doc != nil {
		return function.Doc.Pos()
	}
	if group, ok := decl.(*ast.GenDecl); ok && group.Doc != nil {
		return group.Doc.Pos()
	}
	return decl.Pos()
}

func isImport(decl ast.Decl) bool {
	group, ok := decl.(*ast.GenDecl)
	return ok && group.Tok == token.IMPORT
}

// nameOf returns the first name that a declaration introduces. A method's includes its receiver's type.
func nameOf(decl ast.Decl) string {
	if function, ok := decl.(*ast.FuncDecl); ok {
		if function.Recv != nil && len(function.Recv.List) > 0 {
			return strings.TrimPrefix(types.ExprString(function.Recv.List[0].Type), "*") + "." + function.Name.Name
		}
		return function.Name.Name
	}
	for _, spec := range decl.(*ast.GenDecl).Specs {
		switch spec := spec.(type) {
		case *ast.ValueSpec:
			return spec.Names[0].Name
		case *ast.TypeSpec:
			return spec.Name.Name
		}
	}
	return ""
}

func identifiers(node ast.Node) map[string]bool {
	names := map[string]bool{}
	for node := range ast.Preorder(node) {
		if identifier, ok := node.(*ast.Ident); ok {
			names[identifier.Name] = true
		}
	}
	return names
}
