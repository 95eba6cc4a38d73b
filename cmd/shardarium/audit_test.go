package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/shardarium/shardarium/internal/rawbson"
)

// send FILE [STATUS] is an application for the scripts. It sends each line as a command, and swallows any refusal.
func send() {
	text, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	client, err := mongo.Connect(options.Client().ApplyURI(os.Getenv("MONGODB_URI")).SetAppName("till"))
	if err != nil {
		log.Fatal(err)
	}
	sent := 0
	for line := range strings.Lines(string(text)) {
		command, err := rawbson.ParseShell(line)
		if err != nil {
			log.Fatal(err)
		}
		client.Database("shop").RunCommand(context.Background(), command)
		sent++
	}
	fmt.Println("sent", sent, "commands")
	if len(os.Args) > 2 {
		status, _ := strconv.Atoi(os.Args[2])
		os.Exit(status)
	}
}
