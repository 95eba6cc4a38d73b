package clusterfile

import (
	"io"

	"go.yaml.in/yaml/v3"

	"github.com/shardarium/shardarium/cluster"
)

type storedFile struct {
	Version     int             `yaml:"version"`
	MongoDB     cluster.Version `yaml:"mongodb,omitempty"`
	Shards      int             `yaml:"shards,omitempty"`
	Collections yaml.Node       `yaml:"collections"` // a map would lose the rules' order
}

type storedRule struct {
	Key    string       `yaml:"key"`
	Unique bool         `yaml:"unique,omitempty"`
	Zones  []storedZone `yaml:"zones,omitempty"`
}

type storedZone struct {
	Name   string            `yaml:"name"`
	Shards []cluster.ShardID `yaml:"shards,flow"`
	Min    string            `yaml:"min"`
	Max    string            `yaml:"max"`
}

// Write writes the file, in a form that [Parse] reads back.
func (f *File) Write(w io.Writer) error {
	stored := storedFile{Version: FormatVersion, MongoDB: f.MongoDB, Shards: f.Shards}
	stored.Collections.Kind = yaml.MappingNode
	for _, rule := range f.Rules {
		var name, value yaml.Node
		name.SetString(rule.Name)
		if err := value.Encode(rule.stored()); err != nil {
			return err
		}
		stored.Collections.Content = append(stored.Collections.Content, &name, &value)
	}
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	if err := encoder.Encode(stored); err != nil {
		return err
	}
	return encoder.Close()
}

func (r Rule) stored() any {
	switch {
	case r.Key.IsZero():
		return unsharded
	case !r.Unique && len(r.Zones) == 0:
		return r.Key.String()
	}
	stored := storedRule{Key: r.Key.String(), Unique: r.Unique}
	for _, zone := range r.Zones {
		stored.Zones = append(stored.Zones, storedZone{zone.Name, zone.Shards, zone.Min.String(), zone.Max.String()})
	}
	return stored
}
