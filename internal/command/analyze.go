package command

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// analyzeShardKey answers as a cluster does that samples no queries: its distributions are empty.
func analyzeShardKey(r *request) action {
	ns, key := r.subject(), readKey(&r.Reader, "key")
	o := cluster.AnalyzeOptions{
		SkipCharacteristics: r.Has("keyCharacteristics") && !r.Flag("keyCharacteristics"),
		Distributions:       !r.Has("readWriteDistribution") || r.Flag("readWriteDistribution"),
		SampleSize:          r.Integer("sampleSize"),
	}
	r.Ignore("keyCharacteristics", "readWriteDistribution") // where they are null
	if rate, given := r.Take("sampleRate", bson.TypeDouble, bson.TypeInt32, bson.TypeInt64); given {
		o.SampleRate = rate.AsFloat64()
	}
	if r.Has("sampleSize") && o.SampleSize == 0 || r.Has("sampleRate") && o.SampleRate == 0 {
		r.Failf(mongoerr.BadValue, "sampleSize and sampleRate must be above 0; leave them out to look at every document")
	}
	return func() (object, error) {
		analysis, err := r.cluster.Collection(ns).AnalyzeShardKey(key, o)
		if err != nil {
			return nil, err
		}
		reply := bson.D{}
		if analysis.KeyCharacteristics != nil {
			reply = append(reply, bson.E{Key: "keyCharacteristics", Value: analysis.KeyCharacteristics})
		}
		if o.Distributions {
			reply = append(reply,
				bson.E{Key: "readDistribution", Value: bson.D{{Key: "sampleSize", Value: analysis.ReadDistribution.SampleSize}}},
				bson.E{Key: "writeDistribution", Value: bson.D{{Key: "sampleSize", Value: analysis.WriteDistribution.SampleSize}}})
		}
		doc, err := bson.Marshal(reply)
		if err != nil {
			return nil, err
		}
		return object(rawbson.Body(doc)), nil
	}
}
