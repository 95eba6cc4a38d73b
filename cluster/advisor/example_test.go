package advisor_test

import (
	"context"
	"fmt"
	"log"

	"github.com/shardarium/shardarium/cluster/advisor"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/shardkey"
)

func Example() {
	shop := workload.Orders()
	docs, _ := shop.Documents(10_000)
	queries, _ := shop.Queries(500, len(docs))

	advice, err := advisor.Advise(context.Background(), advisor.Request{
		Data: &workload.Dataset{Docs: docs}, Queries: queries, Size: 50 << 30,
		Keys: []shardkey.Pattern{
			shardkey.MustParse(`{_id: "hashed"}`),
			shardkey.MustParse(`{country: 1}`),
			shardkey.MustParse(`{createdAt: 1}`),
			shardkey.MustParse(`{customerId: 1, createdAt: 1}`),
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range advice.Candidates {
		fmt.Printf("%s is %s: %s\n", c.Key, c.Grade, c.Verdict)
	}
	// Output:
	// {customerId: 1, createdAt: 1} is good: spreads evenly, targets the main queries
	// {_id: "hashed"} is poor: scatters the main queries
	// {country: 1} is poor: jumbo-prone, scatters the main queries
	// {createdAt: 1} is poor: insert hotspot, scatters the main queries
}
