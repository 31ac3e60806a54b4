package runner

import (
	"os"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"sandbox/core"
	"sandbox/core/buildcache"
	"sandbox/core/guest/wire"
	"sandbox/core/internal/sealed"
)

// These bound the builds that are kept in memory.
const (
	maxSealedBuilds = 8
	maxSealedFiles  = 2
	maxSealedSize   = 8 * core.MiB
)

// fileReceiver is a box whose guest can be handed an open file, and so copy it without the stream.
type fileReceiver interface {
	ReceivesFiles() bool
	SendFile(*os.File) error
}

// sealedBuild is a build that has been used again. Its files are closed when it is collected, because a run may still
// be using one that has been evicted.
type sealedBuild struct {
	files    []sealedFile
	warnings string
}

type sealedFile struct {
	path    string
	content *os.File
}

// sealedBuilds keeps the latest such builds by key. Its zero value is ready.
type sealedBuilds struct {
	once   sync.Once
	builds *lru.Cache[string, sealedBuild]
}

// load is [buildcache.Dir.Load], with the files in sealedFiles rather than in the build if they could be kept.
func (c *sealedBuilds) load(dir buildcache.Dir, key string) (build buildcache.Build, sealedFiles []sealedFile, found bool) {
	c.once.Do(func() { c.builds, _ = lru.New[string, sealedBuild](maxSealedBuilds) }) // it fails only for a size below 1
	kept, found := c.builds.Get(key)
	if !found {
		if build, found = dir.Load(key); !found {
			return build, nil, false
		}
		if kept, found = seal(build); !found {
			return build, nil, true
		}
		c.builds.Add(key, kept)
	}
	return buildcache.Build{Warnings: kept.warnings}, kept.files, true
}

func seal(build buildcache.Build) (kept sealedBuild, ok bool) {
	var size core.Size
	for _, file := range build.Files {
		size += core.Size(len(file.Data))
	}
	if len(build.Files) > maxSealedFiles || size > maxSealedSize {
		return kept, false
	}
	for _, file := range build.Files {
		content, err := sealed.New(file.Data)
		if err != nil {
			return kept, false
		}
		kept.files = append(kept.files, sealedFile{file.Path, content})
	}
	kept.warnings = build.Warnings
	return kept, true
}

func (s *instance) receivesFiles() bool {
	box, ok := s.box.(fileReceiver)
	return ok && box.ReceivesFiles()
}

// putSealed queues the files of a sealed build, which only a box that receives files has.
func (s *instance) putSealed() error {
	for _, file := range s.sealed {
		if err := s.box.(fileReceiver).SendFile(file.content); err != nil {
			return err
		}
		s.link.PutSent(wire.BuildDir + "/" + file.path)
	}
	return nil
}
