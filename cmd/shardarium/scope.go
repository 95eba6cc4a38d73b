package main

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"time"

	"github.com/shardarium/shardarium/cluster/workload"
)

// scopeFlags say what collection the documents stand for. advise and simulate embed them.
type scopeFlags struct {
	OrderBy string   `placeholder:"FIELD" help:"The field that gives the order of insertion, or $$natural for the file's order (default: recovered from _id or a date)."`
	Size    byteSize `placeholder:"2TB" help:"The documents are a sample of a collection that has this size now, over the same span of time."`
	GrowTo  byteSize `placeholder:"20TB" help:"Let the collection run on into the future, to this size."`
	Keep    age      `placeholder:"90d" help:"Delete documents at this age (default: as the collection's TTL index does)."`
}

func (f scopeFlags) scope() (workload.Scope, error) {
	if f.GrowTo != 0 && f.GrowTo < f.Size {
		return workload.Scope{}, usagef("--grow-to must be at least --size")
	}
	return workload.Scope{
		OrderBy: f.OrderBy,
		Size:    int64(f.Size),
		GrowTo:  int64(f.GrowTo),
		Keep:    time.Duration(f.Keep),
	}, nil
}

// layoutFlags lay out the collection before the load.
type layoutFlags struct {
	Zone     []zoneFlag `sep:"none" placeholder:"ZONE" help:"A zone's range; may be repeated: '{name: \"EU\", shards: [\"shard0\"], min: {region: \"EU\"}, max: {region: \"EV\"}}'."`
	Presplit bool       `help:"Give each shard an equal range of the key before the load."`
}

func (f layoutFlags) zones() (zones []workload.Zone) {
	for _, zone := range f.Zone {
		zones = append(zones, zone.Zone)
	}
	return zones
}

// An age is a flag such as 90d. It is 0 only if not given.
type age time.Duration

var (
	agePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([smhdwy])$`)
	ageUnits   = map[string]time.Duration{
		"s": time.Second, "m": time.Minute, "h": time.Hour,
		"d": 24 * time.Hour, "w": 7 * 24 * time.Hour, "y": 365 * 24 * time.Hour,
	}
)

func (a *age) UnmarshalText(text []byte) error {
	parts := agePattern.FindStringSubmatch(string(text))
	if parts == nil {
		return fmt.Errorf("%q is not an age; write one such as 30m, 12h, 90d, 8w or 2y", text)
	}
	count, _ := strconv.ParseFloat(parts[1], 64) // too large a number is infinite
	nanoseconds := count * float64(ageUnits[parts[2]])
	if nanoseconds < float64(time.Second) || nanoseconds >= math.MaxInt64 {
		return fmt.Errorf("%q is out of range; an age is at least a second, and under 292 years", text)
	}
	*a = age(nanoseconds)
	return nil
}
