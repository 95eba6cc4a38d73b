package workload_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster/workload"
)

func TestValidateSeesWhatWasAddedAfterReading(t *testing.T) {
	data, err := workload.Read(t.Context(), strings.NewReader(`{"a": 1} {"a": 2}`))
	require.NoError(t, err)
	require.NoError(t, data.Validate())

	read := data.Docs
	data.Docs = append(read, bson.Raw{9})
	require.ErrorContains(t, data.Validate(), "document 3: ")
	data.Docs, read[1] = read, bson.Raw{9}
	require.ErrorContains(t, data.Validate(), "document 2: ")
}
