// Package browser checks the HTML reports in headless Chromium, which must be on the PATH as chromium.
//
//	cd internal/checks && go test ./browser
package browser
