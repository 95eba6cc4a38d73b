package match

import (
	"strings"
)

// What MongoDB has and this package lacks. These are refused by name as unsupported,
// while a name that MongoDB does not know either gets MongoDB's own error code.
var (
	unsupportedTopLevel = strings.Fields("$expr $jsonSchema $sampleRate $text $where")

	unsupportedOperators = strings.Fields(`$bitsAllClear $bitsAllSet $bitsAnyClear $bitsAnySet
		$geoIntersects $geoNear $geoWithin $maxDistance $minDistance $near $nearSphere $within`)
)
