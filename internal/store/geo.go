package store

import (
	"math"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	codeNotNumbers     mongoerr.Code = 13026
	codeOffPlane       mongoerr.Code = 13027
	codeOneCoordinate  mongoerr.Code = 13068
	codeNoGeometry     mongoerr.Code = 16755
	codeTwoPlanes      mongoerr.Code = 16800
	codePlaneNotFirst  mongoerr.Code = 16801
	codeNotPairOrPairs mongoerr.Code = 16804
)

// partsOf returns the values in an array or a document, or false for anything else.
func partsOf(v bson.RawValue) (parts []bson.RawValue, ok bool) {
	if v.Type != bson.TypeArray && v.Type != bson.TypeEmbeddedDocument {
		return nil, false
	}
	for _, part := range rawbson.Elements(v.Value) {
		parts = append(parts, part)
	}
	return parts, true
}

// pairOf reads a point's first two coordinates.
func pairOf(v bson.RawValue) (pair [2]float64, ok bool) {
	parts, _ := partsOf(v)
	if len(parts) < len(pair) {
		return pair, false
	}
	x, hasX := parts[0].AsFloat64OK()
	y, hasY := parts[1].AsFloat64OK()
	return [2]float64{x, y}, hasX && hasY
}

// A plane is the square that a 2d index covers.
type plane struct{ min, max float64 }

func (s IndexSpec) plane() plane {
	p := plane{-180, 180}
	if given, ok := s.option("min").AsFloat64OK(); ok {
		p.min = given
	}
	if given, ok := s.option("max").AsFloat64OK(); ok {
		p.max = given
	}
	return p
}

func (s *IndexSpec) checkPlane() error {
	for _, end := range []string{"min", "max"} {
		if given, ok := s.option(end).AsFloat64OK(); ok {
			s.setOption(end, given)
		}
	}
	paths := s.pathsOf(PlaneIndex)
	bits, hasBits := s.option("bits").AsInt64OK()
	switch p := s.plane(); {
	case len(paths) > 1:
		return mongoerr.New(codeTwoPlanes, "an index may have only one 2d field")
	case paths[0] != rawbson.Names(s.Key)[0]:
		return mongoerr.New(codePlaneNotFirst, "the 2d field must be the first of its index")
	case hasBits && (bits < 1 || bits > 32), p.min >= p.max:
		return mongoerr.New(mongoerr.InvalidOptions, "a 2d index has 1 to 32 bits, and a min below its max")
	}
	return nil
}

// check takes a point or a list of points. MongoDB passes over what is neither an array nor a document.
func (p plane) check(path string, v bson.RawValue) error {
	points, _ := partsOf(v)
	if len(points) > 0 && points[0].IsNumber() {
		points = []bson.RawValue{v}
	}
	for _, point := range points {
		parts, isList := partsOf(point)
		pair, isPair := pairOf(point)
		var code mongoerr.Code
		switch {
		case !isList:
			code = codeNotPairOrPairs
		case len(parts) == 0:
		case len(parts) == 1:
			code = codeOneCoordinate
		case !isPair:
			code = codeNotNumbers
		case min(pair[0], pair[1]) < p.min || max(pair[0], pair[1]) > p.max:
			code = codeOffPlane
		}
		if code != 0 {
			return mongoerr.New(code, "%s has a 2d index, and %s is no pair of numbers from %g to %g",
				path, rawbson.Format(point), p.min, p.max)
		}
	}
	return nil
}

// checkOnSphere takes a point or a GeoJSON geometry, and passes over null and what is empty.
// It looks at the form and the coordinates' range, and not at whether edges cross.
func checkOnSphere(path string, v bson.RawValue) error {
	parts, isList := partsOf(v)
	absent := v.Type == bson.TypeNull || v.Type == bson.TypeUndefined || isList && len(parts) == 0
	if absent || isPosition(v) || isGeometry(v) {
		return nil
	}
	return mongoerr.New(codeNoGeometry,
		"%s has a 2dsphere index, and %s is neither [longitude, latitude] nor valid GeoJSON",
		path, rawbson.Format(v))
}

func isGeometry(v bson.RawValue) bool {
	doc, isDocument := v.DocumentOK()
	if !isDocument {
		return false
	}
	coordinates := rawbson.Lookup(doc, "coordinates")
	switch kind, _ := rawbson.Lookup(doc, "type").StringValueOK(); kind {
	case "Point":
		return isPosition(coordinates)
	case "MultiPoint":
		return isListOf(coordinates, 1, isPosition)
	case "LineString":
		return isLine(coordinates)
	case "MultiLineString":
		return isListOf(coordinates, 1, isLine)
	case "Polygon":
		return isPolygon(coordinates)
	case "MultiPolygon":
		return isListOf(coordinates, 1, isPolygon)
	case "GeometryCollection":
		return isListOf(rawbson.Lookup(doc, "geometries"), 1, isGeometry)
	}
	return false
}

func isListOf(v bson.RawValue, atLeast int, valid func(bson.RawValue) bool) bool {
	parts, _ := partsOf(v)
	return len(parts) >= atLeast && !slices.ContainsFunc(parts, func(part bson.RawValue) bool { return !valid(part) })
}

func isPosition(v bson.RawValue) bool {
	pair, ok := pairOf(v)
	return ok && math.Abs(pair[0]) <= 180 && math.Abs(pair[1]) <= 90
}

func isLine(v bson.RawValue) bool { return isListOf(v, 2, isPosition) }

func isPolygon(v bson.RawValue) bool { return isListOf(v, 1, isRing) }

func isRing(v bson.RawValue) bool {
	if !isListOf(v, 4, isPosition) {
		return false
	}
	corners, _ := partsOf(v)
	first, _ := pairOf(corners[0])
	last, _ := pairOf(corners[len(corners)-1])
	return first == last
}
