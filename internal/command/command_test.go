package command

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
)

func TestAPanicIsAnErrorOfOneCommand(t *testing.T) {
	commands["explode"] = func(*request) action { panic("boom") }
	defer delete(commands, "explode")
	c, err := cluster.New(cluster.Options{})
	require.NoError(t, err)
	service := NewService(c.Router())
	run := func(name string) bson.Raw {
		body := object{}.Text(name, "c").Text("$db", "t").Raw()
		return service.Run(t.Context(), &Connection{}, &Message{Body: body}).Raw()
	}
	assert.Contains(t, run("explode").Lookup("errmsg").StringValue(), "boom")
	assert.Equal(t, 1.0, run("count").Lookup("ok").Double())
}
