// Package policies holds the built-in admission rules.
//
// Each question has a folder, so that it can be compiled without the others. The folder NAME holds the Rego package
// sandbox.NAME, and a data.json that the rules read as data.NAME.
package policies

import (
	"embed"
	"io/fs"
)

//go:embed changes/changes.rego changes/data.json code/code.rego code/data.json tool/tool.rego tool/data.json
var files embed.FS

// FS gives the rules and their data, without their tests.
func FS() fs.FS { return files }
