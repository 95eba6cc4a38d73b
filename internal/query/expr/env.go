package expr

import (
	"slices"
	"time"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// An Env is what one operation's expressions see besides the document. A nil *Env is the zero Env.
type Env struct {
	Now         time.Time           // $$NOW
	ClusterTime bson.Timestamp      // $$CLUSTER_TIME
	Collator    *collation.Collator // nil compares strings by their bytes
	Random      func() float64      // $rand, in [0, 1); nil is a fixed sequence
	Version     int                 // MongoDB's major version: 5, 7 or 8; 0 is the newest

	variables *variable
}

// A variable is a link in the list of those that Let defined, newest first.
type variable struct {
	name  string
	value bson.RawValue
	known bool // false if it was only declared
	outer *variable
}

// With returns a child of e in which a variable has a value.
func (e *Env) With(name string, v bson.RawValue) *Env {
	return e.child(variable{name: name, value: v, known: true})
}

// Declare returns a child of e in which a variable exists, but is no constant and reads as missing.
// It serves to check expressions before the value is known.
func (e *Env) Declare(name string) *Env { return e.child(variable{name: name}) }

func (e *Env) child(v variable) *Env {
	child := new(Env)
	if e != nil {
		*child = *e
	}
	v.outer = child.variables
	child.variables = &v
	return child
}

// Let returns a child of e with the variables of a command's let, or e itself if there are none.
// Each variable sees those before it, and none can read a field.
func (e *Env) Let(let bson.Raw) (*Env, error) {
	env := e
	for key, spec := range rawbson.Elements(let) {
		name := string(key)
		if err := CheckVariableName(name); err != nil {
			return nil, err
		}
		definition, err := Compile(spec, env)
		if err != nil {
			return nil, err
		}
		if readsDocument(definition) {
			return nil, mongoerr.New(4890500, "the variable %s of a command's let cannot read fields", name)
		}
		v, err := definition.Eval(nil)
		if err != nil {
			return nil, err
		}
		env = env.With(name, v)
	}
	return env, nil
}

func readsDocument(e *Expr) bool {
	return e != nil && (e.readsRoot || slices.ContainsFunc(e.args, readsDocument))
}

// CheckVariableName checks the name of a variable that is being defined. Capitals begin MongoDB's own.
func CheckVariableName(name string) error {
	if name == "CURRENT" {
		return nil
	}
	if name != "" && isUpper(name[0]) {
		return mongoerr.New(mongoerr.FailedToParse, "the variable name %q must begin with a lower-case letter", name)
	}
	return checkVariable(name)
}

func checkVariable(name string) error {
	if name == "" {
		return mongoerr.New(mongoerr.FailedToParse, "a variable needs a name")
	}
	for i, c := range []byte(name) {
		letter := isUpper(c) || 'a' <= c && c <= 'z' || c >= utf8.RuneSelf
		digit := c == '_' || '0' <= c && c <= '9'
		if !letter && (i == 0 || !digit) {
			return mongoerr.New(mongoerr.FailedToParse, "the variable name %q cannot have %q in that place", name, c)
		}
	}
	return nil
}

func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }
