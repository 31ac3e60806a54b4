// Package mcp tests what is particular to sandbox mcp.
package mcp

import (
	"testing"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
