package replies

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/rawbson"
)

var (
	// dropped fields belong to every reply, or to the storage engine.
	dropped = regexp.MustCompile(
		`^(\$clusterTime|operationTime|opTime|electionId|lastCommittedOpTime|\$gleStats|\$configServerState|` +
			`\$configTime|\$topologyTime|wiredTiger|indexDetails|errInfo)$`,
	)
	// masked fields are compared by their type alone.
	masked = regexp.MustCompile(
		`(?i)^(errmsg|msg|host|hostname|server|clientAddr|mongoVersion|up|term|numBalancerRounds|step \d of \d|` +
			`.*millis|.*storageSize|.*indexSize|totalSize(Mb)?|sizeOnDisk|fs.*Size|placementVersion|.*UUID|md5state)$`,
	)
	// In these fields' documents, the values are masked.
	maskedWithin = regexp.MustCompile(`^(indexSizes|latencyStats|queryExecStats|accesses)$`)
	// address finds hosts and ids inside names and strings.
	address = regexp.MustCompile(`[\w.-]+:\d{4,5}.*|.*-\d{4}-\d\d-\d\dT.*|\|\|[0-9a-f]{24}.*`)
)

// render prints a value on one line, so that its types show.
func render(v bson.RawValue, mask bool) string {
	switch v.Type {
	case bson.TypeEmbeddedDocument, bson.TypeArray:
		return renderFields(v, mask)
	case bson.TypeObjectID, bson.TypeDateTime, bson.TypeBinary:
		mask = true
	case bson.TypeTimestamp:
		seconds, _ := v.Timestamp()
		mask = mask || seconds > 1e6 // a time, and not a chunk's version
	}
	switch {
	case mask:
		return "<" + v.Type.String() + ">"
	case v.Type == bson.TypeDouble:
		return fmt.Sprintf("Double(%g)", v.Double())
	case v.Type == bson.TypeInt64:
		return fmt.Sprintf("Long(%d)", v.Int64())
	case v.Type == bson.TypeString:
		return fmt.Sprintf("%q", address.ReplaceAllString(v.StringValue(), "…"))
	}
	return rawbson.Format(v)
}

func renderFields(v bson.RawValue, mask bool) string {
	var fields []string
	for rawName, field := range rawbson.Elements(v.Value) {
		name := string(rawName)
		text, _ := field.StringValueOK()
		isProse := name == "note" && strings.Contains(text, " ")
		switch {
		case v.Type == bson.TypeArray:
			fields = append(fields, render(field, mask))
		case !dropped.MatchString(name):
			isDiskUse := name == "shards" && rawbson.Lookup(v.Value, "sizeOnDisk").Type != 0
			value := render(field, mask || isDiskUse || isProse || masked.MatchString(name) || maskedWithin.MatchString(name))
			fields = append(fields, address.ReplaceAllString(name, "…")+": "+value)
		}
	}
	if v.Type == bson.TypeArray {
		return "[" + strings.Join(fields, ", ") + "]"
	}
	slices.Sort(fields) // their order differs between versions, and for shards between runs
	return "{" + strings.Join(fields, ", ") + "}"
}
