package main

import (
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/snapshot"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const exampleZoneFields = `name: "EU", shards: ["shard0"], min: {region: "EU"}, max: {region: "EV"}`

// A typedZone is what --zone may say.
type typedZone struct {
	Namespace, Name string
	Shards          []cluster.ShardID
	Min, Max        bson.Raw
	Others          bson.M `bson:",inline"`
}

// parseZone reports whether the document has a name, both bounds or neither, and no unknown field.
func parseZone(text []byte) (z typedZone, wellFormed bool, err error) {
	doc, err := rawbson.ParseShell(string(text))
	if err != nil {
		return z, false, err
	}
	if bson.Unmarshal(doc, &z) != nil {
		return z, false, nil
	}
	return z, z.Name != "" && len(z.Others) == 0 && (z.Min == nil) == (z.Max == nil), nil
}

// A zoneFlag is one range of a zone, with its shards.
type zoneFlag struct{ workload.Zone }

func (f *zoneFlag) UnmarshalText(text []byte) error {
	z, wellFormed, err := parseZone(text)
	if err != nil {
		return err
	}
	if !wellFormed || z.Namespace != "" || len(z.Shards) == 0 || z.Min == nil {
		return fmt.Errorf("%s is not a zone; write one as {%s}", text, exampleZoneFields)
	}
	f.Zone = workload.Zone{Name: z.Name, Shards: z.Shards, Min: z.Min, Max: z.Max}
	return nil
}

// A zoneChangeFlag adds shards to a zone, a range to it, or both.
type zoneChangeFlag struct{ snapshot.ZoneChange }

func (f *zoneChangeFlag) UnmarshalText(text []byte) error {
	z, wellFormed, err := parseZone(text)
	if err != nil {
		return err
	}
	if !wellFormed || z.Min == nil && len(z.Shards) == 0 {
		return fmt.Errorf(`%s is not a zone; write one as {namespace: "app.users", %s}`, text, exampleZoneFields)
	}
	f.ZoneChange = snapshot.ZoneChange{Namespace: z.Namespace, Name: z.Name, Shards: z.Shards}
	if z.Min != nil {
		f.Min, f.Max = z.Min, z.Max
	}
	return nil
}
