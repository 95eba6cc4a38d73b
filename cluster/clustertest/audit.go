package clustertest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/audit"
	"github.com/shardarium/shardarium/cluster/clusterfile"
	"github.com/shardarium/shardarium/cluster/wire"
	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/internal/option"
)

// AuditOptions adjust an audited cluster. The zero value works.
type AuditOptions struct {
	// Cluster's Version and Shards, if set, replace the file's.
	Cluster cluster.Options
	// Accepted is the path of a list of accepted shapes.
	Accepted string
	// FailOn is the least severity that fails the test. The default is audit.Slower, so that any finding does.
	FailOn audit.Severity
	// ReportOnly lets the test pass whatever is found.
	ReportOnly bool
	// Stir splits and moves chunks and holds elections between commands, as Cluster.Seed decides.
	Stir bool
}

// An Audited is a cluster that follows a cluster file, with an audit of all that is sent to it.
type Audited struct {
	Cluster *cluster.Cluster
	// URI is for code that makes its own client, with any driver. Its operations have no call sites.
	URI string

	audit   *audit.Audit
	options AuditOptions
	server  *wire.Server
}

// Audit starts an audited cluster for one test. When the test ends, it fails with the report if there is a finding.
func Audit(t TB, file string, settings ...AuditOptions) *Audited {
	t.Helper()
	a, err := StartAudit(file, settings...)
	if err != nil {
		t.Fatalf("clustertest: %v", err)
	}
	t.Cleanup(func() {
		if err := a.Close(); err != nil {
			t.Errorf("clustertest: %v", err)
		}
		if test, ok := t.(failedTest); ok && a.options.Stir && test.Failed() {
			test.Logf("%s", a.Report().Stir)
		}
	})
	return a
}

type failedTest interface {
	Failed() bool
	Logf(format string, args ...any)
}

// StartAudit starts an audited cluster that outlives a test.
// For a whole package, call it in TestMain, and then [Audited.Run].
func StartAudit(file string, settings ...AuditOptions) (*Audited, error) {
	o, err := option.One(settings)
	if err != nil {
		return nil, err
	}
	if o.FailOn == "" {
		o.FailOn = audit.Slower
	}
	if o.FailOn != audit.Fails && o.FailOn != audit.Risky && o.FailOn != audit.Slower {
		return nil, fmt.Errorf("FailOn is %q; use audit.Fails, audit.Risky or audit.Slower", o.FailOn)
	}
	if o.Cluster.Clock == nil {
		o.Cluster.Clock = time.Now // the code under test compares dates with its own clock
	}
	watch := audit.Options{Stir: o.Stir}
	if watch.File, err = clusterfile.Read(file); err != nil {
		return nil, err
	}
	if o.Accepted != "" {
		if watch.Accepted, err = audit.ReadAccepted(o.Accepted); err != nil {
			return nil, err
		}
	}
	a := &Audited{options: o}
	if a.Cluster, err = watch.File.NewCluster(o.Cluster); err != nil {
		return nil, err
	}
	if a.audit, err = audit.Start(a.Cluster, watch); err != nil {
		return nil, err
	}
	a.server, a.URI, err = listen(a.Cluster)
	return a, err
}

// Client returns a client that is connected in process, so that findings name the lines that sent them.
// It is closed when the test ends. The settings are as for [Connect].
func (a *Audited) Client(t TB, settings ...*options.ClientOptions) *mongo.Client {
	t.Helper()
	return Connect(t, a.Cluster.Router(), settings...)
}

// Report tells what the audit has seen so far.
func (a *Audited) Report() *audit.Report { return a.audit.Report() }

// Reset forgets the operations seen so far, such as those that set a test up.
func (a *Audited) Reset() { a.audit.Reset() }

// Close stops listening. Its error holds the report, if a finding fails the audit.
func (a *Audited) Close() error {
	err := errors.Join(a.server.Close(), a.Cluster.Check())
	if r := a.Report(); !a.options.ReportOnly && len(r.Unaccepted(a.options.FailOn)) > 0 {
		return errors.Join(err, fmt.Errorf("the audit failed:\n%s", r))
	}
	return err
}

// Run runs a package's tests with MONGODB_URI set, prints the report, and returns the status for os.Exit.
func (a *Audited) Run(m interface{ Run() int }) int {
	if err := os.Setenv("MONGODB_URI", a.URI); err != nil {
		fmt.Fprintln(os.Stderr, "clustertest:", err)
		return 1
	}
	status := m.Run()
	if status != 0 && a.options.Stir {
		fmt.Fprint(os.Stderr, a.Report().Stir)
	}
	if err := a.Close(); err != nil {
		fmt.Fprintln(os.Stderr, "clustertest:", err)
		return max(status, 1)
	}
	fmt.Fprint(os.Stderr, a.Report())
	return status
}

// URI serves a cluster on a free loopback port until the test ends, and returns its address.
// It is for code that makes its own client, or that uses version 1 of the driver.
func URI(t TB, c *cluster.Cluster) string {
	t.Helper()
	deployment.Of(c).FollowClock(time.Now)
	server, uri, err := listen(c)
	if err != nil {
		t.Fatalf("clustertest: %v", err)
	}
	t.Cleanup(func() { server.Close() })
	return uri
}

func listen(c *cluster.Cluster) (server *wire.Server, uri string, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, "", err
	}
	server = wire.NewServer(c)
	go server.Serve(listener) //nolint:errcheck // clients learn of a listener that fails
	return server, "mongodb://" + listener.Addr().String() + "/", nil
}
