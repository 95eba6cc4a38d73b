// Package live shows a running cluster in the browser.
//
// A [Page] is an [http.Handler]. [Play] makes one with clusters of its own, which it feeds made-up documents or
// yours, and which the reader steers. [Watch] makes one that shows your cluster under your application's traffic.
//
// The browser is sent a few frames a second, as server-sent events, and posts commands back. Each frame is whole, so
// a tab that falls behind just skips some, and the cluster never waits for it.
//
// There is no authentication. Serve a page on a loopback address: it refuses requests that name any other host, or
// that come from another origin.
package live
