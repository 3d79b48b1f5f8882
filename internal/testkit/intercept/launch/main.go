//go:build amd64 || arm64

// Command launch runs its arguments for intercept.Start.
package main

import (
	"log"
	"os"

	"github.com/stbagent/stbagent/internal/testkit/intercept"
)

func main() { log.Fatal(intercept.Exec(os.Args[1:])) }
