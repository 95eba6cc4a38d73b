package wire

import (
	"bytes"
	"cmp"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const megabyte = 1 << 20

// settingsView leaves the chunk size out until it is changed, as MongoDB does, so that it can be inserted.
func settingsView(s *Server, _ bson.Raw) []object {
	settings := s.cluster.Settings()
	docs := []object{
		object{}.text("_id", "balancer").text("mode", balancerMode(settings.Balancer)).flag("stopped", !settings.Balancer),
		object{}.text("_id", s.release.automatic).flag("enabled", settings.AutoSplit || settings.AutoMerge),
	}
	size := object{}.text("_id", "chunksize")
	switch {
	case settings.ChunkSize%megabyte != 0:
		return append(docs, size.double("value", float64(settings.ChunkSize)/megabyte))
	case settings.ChunkSize != s.cluster.Options().Version.ChunkSize():
		return append(docs, size.number("value", settings.ChunkSize/megabyte))
	}
	return docs
}

// writeConfig lets a write loose on a snapshot of a view, and then asks the cluster for what it changed.
func (r *request) writeConfig(name string, write func(*cluster.Collection) (object, error)) (object, error) {
	adopt := map[string]func([]edit) error{"settings": r.adoptSettings, "collections": r.adoptSwitches}[name]
	if adopt == nil {
		return nil, mongoerr.Unsupported("writing to config.%s", name)
	}
	before := views[name](r.Server, nil)
	col, err := snapshot(before)
	if err = cmp.Or(err, r.cluster.Reach(cluster.ConfigServer, false)); err != nil {
		return nil, err
	}
	reply, err := write(col)
	if err != nil {
		return nil, err
	}
	after, err := col.Find(nil)
	if err != nil {
		return nil, err
	}
	return reply, adopt(edits(before, after.Docs))
}

// An edit is a document before and after a write. Either is nil if there was none.
type edit struct {
	id            string
	before, after bson.Raw
}

func edits(before []object, after []bson.Raw) (changed []edit) {
	idOf := func(doc bson.Raw) string {
		id, _ := rawbson.Lookup(doc, "_id").StringValueOK()
		return id
	}
	gone := map[string]bson.Raw{}
	for _, o := range before {
		gone[idOf(o.raw())] = o.raw()
	}
	for _, doc := range after {
		if id := idOf(doc); !bytes.Equal(gone[id], doc) {
			changed = append(changed, edit{id, gone[id], doc})
		}
		delete(gone, idOf(doc))
	}
	for _, o := range before {
		if id := idOf(o.raw()); gone[id] != nil {
			changed = append(changed, edit{id: id, before: gone[id]})
		}
	}
	return changed
}

func (r *request) adoptSettings(changed []edit) error {
	var alterations []func(*cluster.Settings)
	for _, e := range changed {
		if e.after == nil {
			e.after = object{}.raw() // every field takes its default
		}
		r.within("the setting "+e.id, e.after, func(f *fields) {
			f.ignore("_id")
			alterations = append(alterations, r.readSetting(e, f))
		})
	}
	if r.err != nil {
		return r.err
	}
	return r.cluster.Configure(func(s *cluster.Settings) {
		for _, alter := range alterations {
			alter(s)
		}
	})
}

func (r *request) readSetting(e edit, f *fields) func(*cluster.Settings) {
	switch e.id {
	case "balancer":
		f.ignore("_secondaryThrottle")
		stopped, mode := f.flag("stopped"), f.text("mode")
		if mode != "" && mode != "full" && mode != "off" {
			f.fail(mongoerr.Unsupported("the balancer mode %q", mode))
		}
		// The view says one thing in two fields, and a write to either of them counts.
		if off := mode == "off"; stopped != off {
			stopped = !rawbson.Lookup(e.before, "stopped").Boolean()
		}
		return func(s *cluster.Settings) { s.Balancer = !stopped }
	case r.release.automatic:
		enabled := f.flagOrTrue("enabled")
		return func(s *cluster.Settings) { s.AutoSplit, s.AutoMerge = enabled, enabled } // the cluster keeps the one it has
	case "chunksize":
		size := r.cluster.Options().Version.ChunkSize()
		if v, ok := f.take("value", bson.TypeDouble, bson.TypeInt32, bson.TypeInt64); ok {
			if size = -1; v.AsFloat64() > 0 {
				size = int64(min(v.AsFloat64()*megabyte, 1<<62))
			}
		}
		return func(s *cluster.Settings) { s.ChunkSize = size }
	}
	f.fail(mongoerr.Unsupported("the setting %q on MongoDB %s", e.id, r.release))
	return nil
}

// adoptSwitches takes the two fields of config.collections that the shell's helpers write.
func (r *request) adoptSwitches(changed []edit) error {
	const noBalance, autoMerge = "noBalance", "enableAutoMerge"
	others := func(doc bson.Raw) (rest object) {
		for name, v := range rawbson.Elements(doc) {
			if string(name) != noBalance && string(name) != autoMerge {
				rest = rest.value(string(name), v)
			}
		}
		return rest
	}
	wanted := make([]cluster.CollectionSettings, len(changed))
	for i, e := range changed {
		if e.before == nil || e.after == nil || !bytes.Equal(others(e.before), others(e.after)) {
			return mongoerr.Unsupported("changing anything in config.collections but %s and %s", noBalance, autoMerge)
		}
		f := fields{owner: "config.collections", doc: e.after}
		wanted[i] = cluster.CollectionSettings{NoBalance: f.flag(noBalance), NoAutoMerge: !f.flagOrTrue(autoMerge)}
		if f.err != nil {
			return f.err
		}
	}
	for i, e := range changed {
		err := r.cluster.ConfigureCollectionBalancing(e.id, func(s *cluster.CollectionSettings) {
			s.NoBalance, s.NoAutoMerge = wanted[i].NoBalance, wanted[i].NoAutoMerge
		})
		if err != nil {
			return err
		}
	}
	return nil
}
