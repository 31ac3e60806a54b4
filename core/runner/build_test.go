package runner

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/core"
)

type describedLanguage struct {
	core.Language
	description core.Description
}

func (l *describedLanguage) Describe() *core.Description { return &l.description }

// The key hashes structs as Go formats them, so a new field would silently empty every user's build cache.
func TestBuildKeyMatchesTheRelease(t *testing.T) {
	blobs := func(name string) []core.Blob { return []core.Blob{{Path: name, Data: []byte("in " + name)}} }
	step := core.Step{Command: []string{"cc", "main.c"}, Variables: map[string]string{"B": "2", "A": "1"}}
	job := core.Job{Caller: core.Caller{Frontend: "http", Name: "app", User: "ann"}, Files: blobs("file"), Shape: core.Shape{
		Language: &describedLanguage{description: core.Description{Revision: "revision"}}, Modules: blobs("module"), Packages: []string{"six"},
		Resources: core.Resources{Memory: 1, Disk: 2, CPUs: 3, Processes: 4},
	}}
	plan := core.Plan{Files: blobs("source"), Build: &core.Build{Step: step, Seed: &core.Seed{Files: blobs("seed"), Step: step}}}
	assert.Equal(t, "1aca2813ac3ba546a4a91573c136aa8d1c28e837", buildKey(job, plan, &instance{identity: "toolchain"}), "the key of c8efaf7")
}
