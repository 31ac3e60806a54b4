// This program runs a line of Python in a box and prints its output.
package main

import (
	"context"
	"fmt"
	"log"

	"sandbox/core"
	"sandbox/core/system"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	sys, err := system.Open(system.Options{})
	if err != nil {
		return err
	}
	defer sys.Close()

	result, err := sys.Service().Run(ctx, core.Call{
		Caller:  core.Caller{Frontend: "go", Name: "example"},
		Request: core.Request{Language: "python", Code: "print(6 * 7)"},
	})
	if err != nil {
		return err
	}
	if result.Status != core.StatusOK {
		return fmt.Errorf("%s: %s\n%s", result.Status, result.Message, result.Stderr)
	}
	fmt.Print(result.Stdout)
	return nil
}
