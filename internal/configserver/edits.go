package configserver

import (
	"bytes"
	"maps"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/balancer"
	"github.com/shardarium/shardarium/internal/configserver/configdb"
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

// storeSettings adopts settings, and writes the fields of those that have changed.
func (s *Server) storeSettings(wanted Settings) {
	old, documents := s.settings, map[string]bson.Raw{}
	maps.Copy(documents, s.settingDocuments)
	// write replaces one field of a document by the fields given, if it has changed.
	write := func(changed bool, id, name string, fields object) {
		if !changed {
			return
		}
		doc := object{}.Text("_id", id)
		for other, v := range rawbson.Elements(documents[id]) {
			if string(other) != "_id" && string(other) != name {
				doc = doc.Value(string(other), v)
			}
		}
		documents[id] = append(doc, fields...).Raw()
	}
	flag := func(changed bool, id, name string, value bool) { write(changed, id, name, object{}.Flag(name, value)) }
	write(wanted.Balancer != old.Balancer, configdb.BalancerSetting, "mode", object{}.Text("mode", BalancerMode(wanted.Balancer)))
	flag(wanted.Balancer != old.Balancer, configdb.BalancerSetting, "stopped", !wanted.Balancer)
	flag(wanted.BalanceJumbo != old.BalanceJumbo, configdb.BalancerSetting, "attemptToBalanceJumboChunks", wanted.BalanceJumbo)
	flag(wanted.WaitForDelete != old.WaitForDelete, configdb.BalancerSetting, "_waitForDelete", wanted.WaitForDelete)
	flag(wanted.AutoSplit != old.AutoSplit, configdb.AutoSplitSetting, "enabled", wanted.AutoSplit)
	flag(wanted.AutoMerge != old.AutoMerge, configdb.AutoMergeSetting, "enabled", wanted.AutoMerge)

	var window object
	if start, stop := wanted.Window.Times(); !wanted.Window.IsZero() {
		window = window.Object("activeWindow", object{}.Text("start", start).Text("stop", stop))
	}
	write(wanted.Window != old.Window, configdb.BalancerSetting, "activeWindow", window)
	size := object{}.Number("value", wanted.ChunkSize/megabyte)
	if wanted.ChunkSize%megabyte != 0 {
		size = object{}.Double("value", float64(wanted.ChunkSize)/megabyte)
	}
	write(wanted.ChunkSize != old.ChunkSize, configdb.ChunkSizeSetting, "value", size)
	s.settings, s.settingDocuments = wanted, documents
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
	documents := map[string]bson.Raw{}
	for _, doc := range docs {
		id, isText := rawbson.Lookup(doc, "_id").StringValueOK()
		if !isText {
			id = rawbson.Format(rawbson.Lookup(doc, "_id"))
		}
		documents[id] = bytes.Clone(doc)
		if !bytes.Equal(doc, s.settingDocuments[id]) && !s.isValidSetting(id, doc) {
			return mongoerr.New(mongoerr.DocumentValidationFailure, "config.settings refuses %.200s: it is no known setting, or a field is unknown or out of range",
				rawbson.FormatDocument(doc))
		}
	}
	s.settingDocuments = documents
	old := s.settings
	s.settings = s.readSettings()
	if s.settings != old {
		s.logSettings(old)
	}
	return nil
}

// balancerFields has the types that each field of the balancer's setting may have.
var balancerFields = map[string][]bson.Type{
	"_id": {bson.TypeString}, "mode": {bson.TypeString}, "stopped": {bson.TypeBoolean}, "activeWindow": {bson.TypeEmbeddedDocument},
	"attemptToBalanceJumboChunks": {bson.TypeBoolean}, "_waitForDelete": {bson.TypeBoolean},
	"_secondaryThrottle": {bson.TypeBoolean, bson.TypeEmbeddedDocument},
}

// isValidSetting is the validator of config.settings.
func (s *Server) isValidSetting(id string, doc bson.Raw) bool {
	switch {
	case !s.release.ValidatesSettings:
		return true
	case id == configdb.ChunkSizeSetting:
		_, inRange := chunkSizeIn(doc)
		return inRange && len(rawbson.Names(doc)) == 2
	case id == configdb.BalancerSetting && s.release.ValidatesBalancerSetting:
		for name, v := range rawbson.Elements(doc) {
			if !slices.Contains(balancerFields[string(name)], v.Type) {
				return false
			}
		}
		mode, hasMode := rawbson.Lookup(doc, "mode").StringValueOK()
		return !hasMode || mode == "full" || mode == "off"
	}
	return slices.Contains([]string{configdb.BalancerSetting, configdb.AutoMergeSetting, "ReadWriteConcernDefaults", "audit"}, id)
}

// chunkSizeIn reads the chunk size's setting. Unlike MongoDB it takes less than a megabyte, so that small data has many chunks.
func chunkSizeIn(doc bson.Raw) (bytes int64, ok bool) {
	megabytes, isNumber := rawbson.Lookup(doc, "value").AsFloat64OK()
	return int64(megabytes * megabyte), isNumber && megabytes*megabyte >= 1 && megabytes*megabyte <= MaxChunkSize
}

// readSettings reads the documents. As on MongoDB, one that is stored but makes no sense leaves its settings as they were.
func (s *Server) readSettings() Settings {
	read, defaults := s.settings, DefaultSettings(s.release)
	decode := func(id string) (configdb.Setting, error) {
		if doc := s.settingDocuments[id]; doc != nil {
			return configdb.Decode[configdb.Setting](doc)
		}
		return configdb.Setting{}, nil
	}
	if doc := s.settingDocuments[configdb.ChunkSizeSetting]; doc == nil {
		read.ChunkSize = defaults.ChunkSize
	} else if size, ok := chunkSizeIn(doc); ok {
		read.ChunkSize = size
	}
	if setting, err := decode(configdb.AutoSplitSetting); err == nil {
		read.AutoSplit = defaults.AutoSplit && !setting.Disables()
	}
	if setting, err := decode(configdb.AutoMergeSetting); err == nil {
		read.AutoMerge = defaults.AutoMerge && !setting.Disables()
	}
	if setting, err := decode(configdb.BalancerSetting); err == nil {
		if next, err := WithBalancerSetting(read, setting); err == nil {
			read = next
		}
	}
	return read
}

// WithBalancerSetting returns the settings with those of the balancer's document. The window keeps its time zone.
func WithBalancerSetting(settings Settings, setting configdb.Setting) (Settings, error) {
	var window balancer.Window
	if given := setting.ActiveWindow; given != nil {
		var err error
		if window, err = balancer.ParseWindow(given.Start, given.Stop); err != nil {
			return settings, err
		}
	}
	window.Offset = settings.Window.Offset
	settings.Balancer, settings.Window = !setting.Stops(), window
	settings.BalanceJumbo = setting.BalanceJumbo != nil && *setting.BalanceJumbo
	settings.WaitForDelete = setting.WaitForDelete != nil && *setting.WaitForDelete
	return settings, nil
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
	sharded := s.listedCollections()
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
