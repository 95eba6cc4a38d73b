// Package browser checks the saved reports and the live page in a real browser, by its mouse and keyboard.
//
//	cd internal/checks
//	go test ./browser                # in headless Chromium, which must be on the PATH as chromium
//	go test ./browser -firefox       # in firefox-esr, through WebDriver BiDi
//	go test ./browser -run Soak -v -timeout 0 -soak 1h -pace 10000 -shards 100
package browser
