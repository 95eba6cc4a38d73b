package command

import (
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/mongoerr"
)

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
