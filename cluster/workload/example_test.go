package workload_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/shardarium/shardarium/cluster/workload"
)

func Example() {
	invoices := workload.New(
		workload.Field("number", workload.Counter(1001)),
		workload.Field("country", workload.Hot("US", 0.9, workload.Choice("DE", "JP"))),
	)
	invoices.Mix = []workload.Action{workload.Inserts(1), workload.Finds(1, workload.Equal("number")).Recent(1)}
	invoices.Rate = 2
	ops, err := invoices.Operations(2 * time.Second)
	if err != nil {
		log.Fatal(err)
	}
	for op := range ops {
		fmt.Println(op.At, op)
	}
	// Output:
	// 0s insert {number: 1001, country: "US"}
	// 500ms find {number: 1001}
	// 1s insert {number: 1002, country: "US"}
	// 1.5s find {number: 1002}
}

func ExampleRead() {
	data, err := workload.Read(context.Background(), strings.NewReader("to.zip;kilos\n01234;2,5\n90210;4\n"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(data.Docs[1])
	fmt.Println(data.Notes[0])
	// Output:
	// {"to": {"zip": "90210"},"kilos": {"$numberDouble":"4.0"}}
	// to.zip is kept as text, since a number would change "01234" on line 2.
}

func ExampleReadQueries() {
	capture, err := workload.ReadQueries(context.Background(), strings.NewReader(`
		80 {customerId: 7}   # the order history page
		{status: 'placed'}
	`))
	if err != nil {
		log.Fatal(err)
	}
	for _, op := range capture.Operations {
		fmt.Println(op)
	}
	// Output:
	// find {customerId: 7} ×80
	// find {status: "placed"}
}
