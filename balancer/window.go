package balancer

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/shardarium/shardarium/internal/mongoerr"
)

const day = 24 * time.Hour

// A Window is the part of each day in which the balancer may begin a round: MongoDB's activeWindow.
// The zero value is all day.
type Window struct {
	// Start and Stop count from midnight. If Stop is the earlier, the window spans midnight.
	Start time.Duration
	Stop  time.Duration
	// Offset is how far the config server's clock is ahead of UTC.
	Offset time.Duration
}

// ParseWindow reads two times of day, such as "23:00" and "6:00".
func ParseWindow(start, stop string) (Window, error) {
	from, startsWell := timeOfDay(start)
	to, stopsWell := timeOfDay(stop)
	if !startsWell || !stopsWell || from == to {
		return Window{}, mongoerr.New(mongoerr.BadValue,
			`a balancing window has two different times such as "23:00" and "6:00", not %.20q and %.20q`, start, stop)
	}
	return Window{Start: from, Stop: to}, nil
}

func timeOfDay(text string) (time.Duration, bool) {
	var hours, minutes time.Duration
	_, err := fmt.Sscanf(text, "%d:%d", &hours, &minutes)
	return hours*time.Hour + minutes*time.Minute, err == nil && 0 <= hours && hours < 24 && 0 <= minutes && minutes < 60
}

// IsZero reports whether the window is open all day.
func (w Window) IsZero() bool { return w.Start == w.Stop }

// Length returns how long the window is open each day.
func (w Window) Length() time.Duration {
	if w.IsZero() {
		return day
	}
	return withinDay(w.Stop - w.Start)
}

// Wait returns how long after t the window opens, or 0 if it is open then.
func (w Window) Wait(t time.Time) time.Duration {
	sinceStart := withinDay(t.Sub(t.Truncate(day)) + w.Offset - w.Start)
	if sinceStart <= w.Length() {
		return 0
	}
	return day - sinceStart
}

func withinDay(d time.Duration) time.Duration { return (d%day + day) % day }

// Times returns the window's ends as config.settings has them.
func (w Window) Times() (start, stop string) {
	var midnight time.Time
	return midnight.Add(w.Start).Format("15:04"), midnight.Add(w.Stop).Format("15:04")
}

// String prints the window as "23:00 to 06:00".
func (w Window) String() string {
	if w.IsZero() {
		return "all day"
	}
	start, stop := w.Times()
	return start + " to " + stop
}

type windowJSON struct {
	Start  string `json:"start"`
	Stop   string `json:"stop"`
	Offset int16  `json:"utcOffsetMinutes,omitempty"`
}

// MarshalJSON writes an object such as {"start":"23:00","stop":"06:00","utcOffsetMinutes":60}, or null for all day.
func (w Window) MarshalJSON() ([]byte, error) {
	if w.IsZero() {
		return []byte("null"), nil
	}
	start, stop := w.Times()
	return json.Marshal(windowJSON{start, stop, int16(w.Offset / time.Minute)})
}

// UnmarshalJSON reads what [Window.MarshalJSON] writes.
func (w *Window) UnmarshalJSON(data []byte) error {
	var given *windowJSON
	err := json.Unmarshal(data, &given)
	if err == nil && given != nil {
		*w, err = ParseWindow(given.Start, given.Stop)
		w.Offset = time.Duration(given.Offset) * time.Minute
	}
	return err
}
