package generate

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/conformance"
	"github.com/shardarium/shardarium/internal/conformance/generate/expressions"
)

// spreadOverThree shards a collection so that the keys 0, 1 and 2 each lie on the shard of that number.
func spreadOverThree(s *script, name string) {
	s.begin("A collection is spread over three shards")
	s.admin(`{"shardCollection":"t.%s","key":{"k":1}}`, name)
	for k := 1; k < 3; k++ {
		s.admin(`{"split":"t.%s","middle":{"k":%d}}`, name, k)
		s.admin(`{"moveChunk":"t.%s","find":{"k":%d},"to":%q,"_waitForDelete":true}`, name, k, conformance.ShardName(k))
	}
}

// tryExpressions writes so many cases, each of which stores a document and evaluates an expression on it.
func tryExpressions(s *script, cases int) {
	spreadOverThree(s, "e")
	for id := range cases {
		c := expressions.Next(s.Rand)
		identity := bson.D{{Key: "_id", Value: id}, {Key: "k", Value: id % 3}}
		s.begin("expression %d: %s", id, c.Expression[0].Key)
		s.run(`{"insert":"e","documents":[%s]}`, canonical(append(identity, c.Document...)))
		s.run(`{"aggregate":"e","pipeline":[{"$match":{"_id":%d,"k":%d}},{"$project":{"_id":0,"r":%s}}],"cursor":{}}`,
			id, id%3, canonical(c.Expression)).Types = true
	}
}

// canonical writes a document as Extended JSON that keeps the types of its numbers.
func canonical(doc bson.D) []byte {
	text, err := bson.MarshalExtJSON(doc, true, false)
	if err != nil {
		panic(err) // the generator built it
	}
	return text
}
