package configserver

import (
	"bytes"
	"maps"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/fields"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// Users change settings by writing to config.settings and config.collections. As on MongoDB, the
// documents of config.settings are kept as they were written, and the Settings are read from them.

const megabyte = 1 << 20

// BalancerMode is how commands and config.settings spell the balancer's switch.
func BalancerMode(on bool) string {
	if on {
		return "full"
	}
	return "off"
}

// storeSettings adopts settings, and writes the documents of those that have changed.
func (s *Server) storeSettings(wanted Settings) {
	if wanted == s.settings {
		return
	}
	documents := map[string]bson.Raw{}
	maps.Copy(documents, s.settingDocuments)
	write := func(id string, fields rawbson.Object) {
		documents[id] = append(rawbson.Object{}.Text("_id", id), fields...).Raw()
	}
	if wanted.Balancer != s.settings.Balancer {
		write("balancer", rawbson.Object{}.Text("mode", BalancerMode(wanted.Balancer)).Flag("stopped", !wanted.Balancer))
	}
	if wanted.AutoSplit != s.settings.AutoSplit {
		write("autosplit", rawbson.Object{}.Flag("enabled", wanted.AutoSplit))
	}
	if wanted.AutoMerge != s.settings.AutoMerge {
		write("automerge", rawbson.Object{}.Flag("enabled", wanted.AutoMerge))
	}
	switch {
	case wanted.ChunkSize == s.settings.ChunkSize:
	case wanted.ChunkSize%megabyte == 0:
		write("chunksize", rawbson.Object{}.Number("value", wanted.ChunkSize/megabyte))
	default:
		write("chunksize", rawbson.Object{}.Double("value", float64(wanted.ChunkSize)/megabyte))
	}
	s.settings = wanted
	s.settingDocuments = documents
}

// CheckEditable refuses a write to a collection of the config database that takes none.
func (s *Server) CheckEditable(name string) error {
	if name != "settings" && name != "collections" {
		return mongoerr.Unsupported("writing to config.%s", name)
	}
	return s.Writable()
}

// Edit takes what a write has left in an editable collection. If it refuses, nothing changes.
func (s *Server) Edit(name string, docs []bson.Raw) error {
	if name == "settings" {
		return s.editSettings(docs)
	}
	return s.editCollections(docs)
}

func (s *Server) editSettings(docs []bson.Raw) error {
	wanted := defaultSettings(s.release)
	documents := map[string]bson.Raw{}
	for _, doc := range docs {
		id, _ := rawbson.Lookup(doc, "_id").StringValueOK()
		if err := fields.Read("the setting "+id, doc, func(f *fields.Reader) { s.readSetting(&wanted, id, f) }); err != nil {
			return err
		}
		documents[id] = bytes.Clone(doc)
	}
	if err := CheckChunkSize(wanted.ChunkSize); err != nil {
		return err
	}
	s.settingDocuments = documents
	if wanted != s.settings {
		s.settings = wanted
		s.logSettings()
	}
	return nil
}

func (s *Server) readSetting(into *Settings, id string, f *fields.Reader) {
	f.Ignore("_id")
	switch id {
	case "balancer":
		f.Ignore("_secondaryThrottle")
		stopped := f.Flag("stopped")
		mode := f.Text("mode")
		if mode != "" && mode != "full" && mode != "off" {
			f.Fail(mongoerr.Unsupported("the balancer mode %q", mode))
		}
		into.Balancer = !stopped && mode != "off" // either field stops it
	case "autosplit":
		into.AutoSplit = f.FlagOrTrue("enabled") && s.release.AutoSplits
	case "automerge":
		into.AutoMerge = f.FlagOrTrue("enabled") && s.release.AutoMerges
	case "chunksize":
		v, given := f.Take("value", bson.TypeDouble, bson.TypeInt32, bson.TypeInt64)
		if given && v.AsFloat64() > 0 {
			into.ChunkSize = int64(min(v.AsFloat64()*megabyte, 1<<62))
		} else if given {
			into.ChunkSize = 0 // which is refused
		}
	default:
		f.Fail(mongoerr.Unsupported("the setting %q", id))
	}
}

// editCollections takes the two fields of config.collections that the shell's helpers write.
func (s *Server) editCollections(docs []bson.Raw) error {
	const noBalance, autoMerge = "noBalance", "enableAutoMerge"
	refusal := mongoerr.Unsupported("changing anything in config.collections but %s and %s", noBalance, autoMerge)
	otherFields := func(doc bson.Raw) (rest rawbson.Object) {
		for name, v := range rawbson.Elements(doc) {
			if string(name) != noBalance && string(name) != autoMerge {
				rest = rest.Value(string(name), v)
			}
		}
		return rest
	}
	sharded := s.shardedCollections()
	if len(docs) != len(sharded) {
		return refusal
	}
	wanted := make([]CollectionSettings, len(docs))
	for i, doc := range docs {
		if !bytes.Equal(otherFields(doc), otherFields(s.collectionDocument(sharded[i]))) {
			return refusal
		}
		f := fields.Reader{Owner: "config.collections", Doc: doc}
		wanted[i] = sharded[i].Settings
		wanted[i].NoBalance = f.Flag(noBalance)
		wanted[i].NoAutoMerge = !f.FlagOrTrue(autoMerge)
		if f.Err != nil {
			return f.Err
		}
	}
	for i, col := range sharded {
		if err := s.ConfigureCollection(col, wanted[i]); err != nil {
			return err
		}
	}
	return nil
}
