package release

import (
	"fmt"
	"slices"

	"github.com/shardarium/shardarium/internal/mongoerr"
)

// Like returns the release that behaves most like a real server of some version, such as "6.0.14".
func Like(version string) (*Release, error) {
	var number [3]int
	parsed, _ := fmt.Sscanf(version, "%d.%d.%d", &number[0], &number[1], &number[2])
	switch {
	case parsed < 2:
		return nil, mongoerr.New(mongoerr.BadValue, "%.40q is not a version of MongoDB", version)
	case number[0] < 5:
		return nil, mongoerr.Unsupported("a cluster of MongoDB %s, which is older than 5.0,", version)
	case slices.Compare(number[:], []int{6, 0, 3}) < 0: // where the balancer began to weigh bytes
		return V50, nil
	case number[0] < 8:
		return V70, nil
	}
	return V80, nil
}
