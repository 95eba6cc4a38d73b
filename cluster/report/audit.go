package report

import (
	"io"

	"github.com/shardarium/shardarium/cluster/audit"
	"github.com/shardarium/shardarium/cluster/report/internal/auditpage"
	"github.com/shardarium/shardarium/cluster/report/internal/page"
	"github.com/shardarium/shardarium/internal/mongoerr"
)

// WriteAudit writes one self-contained HTML page on what an application's operations did.
func WriteAudit(w io.Writer, r *audit.Report) error {
	if r == nil {
		return mongoerr.New(mongoerr.BadValue, "there is no audit to write; pass an audit's Report")
	}
	return page.Write(w, auditpage.Of(r))
}
