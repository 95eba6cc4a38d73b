// Package option reads the trailing options argument of the public methods.
package option

import "github.com/shardarium/shardarium/internal/mongoerr"

// One returns the options given, or the zero value. Several are refused, so that none is ignored.
func One[T any](given []T) (options T, err error) {
	switch len(given) {
	case 0:
		return options, nil
	case 1:
		return given[0], nil
	}
	return options, mongoerr.New(mongoerr.InvalidOptions, "%d option values were given; put all options in one", len(given))
}
