package command

import (
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/mongoerr"
)

func create(r *request) action {
	readSimpleCollation(&r.Reader)
	r.RefuseIfSet("capped")
	r.Ignore("idIndex") // mongorestore repeats the index that every collection has
	return okOnly(r.collection().Create)
}

func (r *request) refuseInternal() {
	if configserver.IsInternal(r.database) {
		r.Fail(mongoerr.Unsupported("%s in the %s database", r.Owner, r.database))
	}
}

func drop(r *request) action {
	r.refuseInternal()
	return okOnly(r.collection().Drop)
}

func dropDatabase(r *request) action {
	r.refuseInternal()
	return okOnly(func() error { return r.cluster.DropDatabase(r.database) })
}
