package clusterfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// MaxSize is the size of the largest file that is read, in bytes.
const MaxSize = 1 << 20

const (
	exampleRule = `shop.orders: '{customerId: 1}'`
	exampleZone = `{name: EU, shards: [shard0], min: {region: EU}, max: {region: EV}}`
	unsharded   = "unsharded"
)

// Read reads and checks a cluster file. A mistake's error has its line and its cure.
func Read(path string) (*File, error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	text, err := io.ReadAll(io.LimitReader(in, MaxSize+1))
	if err != nil {
		return nil, err
	}
	f, err := Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// Parse is [Read] for the text of a file.
func Parse(text []byte) (*File, error) {
	if len(text) > MaxSize {
		return nil, mongoerr.New(mongoerr.BadValue, "a cluster file holds at most 1 MB")
	}
	var document, another yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return nil, mongoerr.New(mongoerr.FailedToParse,
			"the file is empty; write collections: and, under it, %s", exampleRule)
	}
	if err == nil {
		err = decoder.Decode(&another)
	}
	switch {
	case err == nil && another.Content[0].Tag != "!!null":
		return nil, mistake(&another, "a second document begins here; remove the --- and join the two")
	case err != nil && !errors.Is(err, io.EOF):
		return nil, mongoerr.New(mongoerr.FailedToParse,
			"%s; use plain spaces, no tabs and no ``` lines, and put quotes around each key, and around a name that begins with *",
			strings.TrimPrefix(err.Error(), "yaml: "))
	}
	return parseFile(document.Content[0])
}

func parseFile(root *yaml.Node) (*File, error) {
	if version := valueOf(root, "version"); version != nil && version.Value != strconv.Itoa(FormatVersion) {
		return nil, mistake(version, "version is that of the file's format, and this Shardarium reads %d, not %q; "+
			"upgrade Shardarium or, for MongoDB's version, write mongodb:", FormatVersion, prose.Abridged(version.Value))
	}
	settings, err := namedFields(root, "a cluster file", "version", "mongodb", "shards", "collections")
	if err != nil {
		return nil, err
	}
	f := &File{}
	if n := settings["mongodb"]; n != nil {
		f.MongoDB = cluster.Version(n.Value)
		if f.MongoDB.ChunkSize() == 0 {
			return nil, mistake(n, `mongodb cannot be %q; write "8.0" for any 8.x, "7.0" for 7.0 and 6.x, or "5.0"`, n.Value)
		}
	}
	if n := settings["shards"]; n != nil {
		f.Shards, err = strconv.Atoi(n.Value)
		if err != nil || f.Shards < 1 || f.Shards > cluster.MaxShards {
			return nil, mistake(n, "shards is how many there are; write a number from 1 to %d", cluster.MaxShards)
		}
	}
	if n := settings["collections"]; n != nil {
		err = f.parseRules(n)
	}
	return f, err
}

func (f *File) parseRules(collections *yaml.Node) error {
	entries, err := fieldsOf(collections, "under collections, write a line for each, such as "+exampleRule)
	if err != nil {
		return err
	}
	scratch, err := cluster.New(cluster.Options{Version: f.MongoDB, Shards: f.Shards})
	if err != nil {
		return err
	}
	for _, entry := range entries {
		rule, err := parseRule(entry)
		if err != nil {
			return err
		}
		if err := rule.try(scratch); err != nil {
			return mistakeOf(entry.name, err)
		}
		f.Rules = append(f.Rules, rule)
	}
	return nil
}

func parseRule(entry field) (rule Rule, err error) {
	rule.Name = entry.name.Value
	sample := rule.sampleName()
	if configserver.CheckNamespace(sample) != nil || configserver.IsReserved(sample) {
		return rule, mistake(entry.name, "%q is no name of an application's collection; write DATABASE.COLLECTION, as in %s",
			prose.Abridged(rule.Name), exampleRule)
	}
	if strings.EqualFold(entry.value.Value, unsharded) {
		return rule, nil
	}
	settings := map[string]*yaml.Node{"key": entry.value}
	if hasSettings(entry.value) {
		if settings, err = namedFields(entry.value, "a collection", "key", "unique", "zones"); err != nil {
			return rule, err
		}
	}
	if settings["key"] == nil || settings["key"].Tag == "!!null" {
		return rule, mistake(entry.name, "%s has no key; write one as in %s", rule.Name, exampleRule)
	}
	if rule.Key, err = parseKey(settings["key"]); err != nil {
		return rule, err
	}
	if n := settings["unique"]; n != nil && n.Decode(&rule.Unique) != nil {
		return rule, mistake(n, "unique is true or false")
	}
	if n := settings["zones"]; n != nil {
		rule.Zones, err = parseZones(n, rule.Key)
	}
	return rule, err
}

// hasSettings tells {key: {a: 1}, unique: true} from a bare key, whose fields may have the same names: {key: 1}.
func hasSettings(n *yaml.Node) bool {
	return slices.ContainsFunc([]string{"key", "unique", "zones"}, func(name string) bool {
		v := valueOf(n, name)
		return v != nil && v.Value != "1" && v.Value != "hashed"
	})
}

func parseKey(n *yaml.Node) (shardkey.Pattern, error) {
	text, err := shellText(n)
	if err != nil {
		return shardkey.Pattern{}, err
	}
	if !strings.Contains(text, "{") {
		return shardkey.Pattern{}, mistake(n, "%q is no key; write one as in %s, or the word %s",
			prose.Abridged(text), exampleRule, unsharded)
	}
	key, err := shardkey.Parse(text)
	if err != nil {
		return key, mistakeOf(n, err)
	}
	return key, nil
}

func parseZones(list *yaml.Node, key shardkey.Pattern) (zones []Zone, err error) {
	if list.Kind != yaml.SequenceNode {
		return nil, mistake(list, "zones is a list; begin each with a dash, as in - %s", exampleZone)
	}
	for _, n := range list.Content {
		settings, err := namedFields(n, "a zone", "name", "shards", "min", "max")
		if err != nil {
			return nil, err
		}
		var zone Zone
		if len(settings) < 4 || settings["shards"].Decode(&zone.Shards) != nil || len(zone.Shards) == 0 {
			return nil, mistake(n, "a zone needs a name, a list of shards, min and max, as in %s", exampleZone)
		}
		zone.Name = settings["name"].Value
		if zone.Min, err = parseBound(settings["min"], key); err != nil {
			return nil, err
		}
		if zone.Max, err = parseBound(settings["max"], key); err != nil {
			return nil, err
		}
		zones = append(zones, zone)
	}
	return zones, nil
}

func parseBound(n *yaml.Node, key shardkey.Pattern) (shardkey.Key, error) {
	text, err := shellText(n)
	if err != nil {
		return shardkey.Key{}, err
	}
	doc, err := rawbson.ParseShell(text)
	if err != nil {
		return shardkey.Key{}, mistakeOf(n, err)
	}
	bound, err := key.PrefixBound(doc)
	if err != nil {
		return bound, mistakeOf(n, err)
	}
	return bound, nil
}

// sampleName is a name that the rule matches.
func (r Rule) sampleName() cluster.Namespace {
	return cluster.Namespace(strings.ReplaceAll(r.Name, "*", "x"))
}

// try follows the rule once, so that what MongoDB would refuse is found while its line is known.
func (r Rule) try(scratch *cluster.Cluster) error {
	if r.Key.IsZero() {
		return nil
	}
	ns := string(r.sampleName())
	for _, zone := range r.Zones {
		if err := zone.addShards(scratch); err != nil {
			return err
		}
		if err := scratch.UpdateZoneKeyRange(ns, zone.Min, zone.Max, zone.Name); err != nil {
			return err
		}
	}
	col, err := scratch.ShardCollection(ns, r.Key, cluster.ShardOptions{Unique: r.Unique})
	if err != nil {
		return err
	}
	return col.Drop()
}
