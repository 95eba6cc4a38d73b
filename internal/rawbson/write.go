package rawbson

import "go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

// End closes the document or array whose length was reserved at start.
func End(dst []byte, start int32) []byte {
	return bsoncore.UpdateLength(append(dst, 0), start, int32(len(dst)+1)-start)
}
