// Command sandbox runs untrusted code in fresh, isolated boxes.
package main

import (
	"os"

	"sandbox/cmd/internal/app"
)

func main() { os.Exit(app.Main(os.Args)) }
