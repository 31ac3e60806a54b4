package guest

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
)

// These keep a survey quick and its frame small, whatever the code has written.
const (
	maxSurveyedEntries = 500
	maxSurveyedPath    = 200
)

// resultExtensions are those of files that are usually made for a person.
var resultExtensions = strings.Fields(`.csv .tsv .json .jsonl .geojson .xml .parquet .feather .xlsx .xls .ods .docx .pptx .pdf .html .md .txt .tex .ics .ipynb
	.png .jpg .jpeg .gif .webp .svg .bmp .tif .tiff .mp3 .wav .mp4 .webm .zip .tar .gz .tgz .db .sqlite .pkl .joblib .npy .npz .h5`)

// surveyor makes each [wire.Survey] of a box.
type surveyor struct {
	work, home, tmp string
	// strays are those of the last survey, which a session's next call must not report again.
	strays map[string]strayVersion
}

type strayVersion struct {
	size    int64
	changed unix.Timespec
}

func newSurveyor(setup wire.Setup) surveyor {
	s := surveyor{work: path.Join(setup.Root, wire.WorkDir), home: path.Join(setup.Root, wire.HomeDir), tmp: path.Join(setup.Root, wire.TmpDir)}
	if setup.RootFS != nil {
		s.tmp = "/tmp"
	}
	return s
}

// survey looks for strays only if the host wants the working folder's files.
func (s *surveyor) survey(exit wire.Exit, collects []wire.Collect) (survey wire.Survey) {
	if exit.Code != 0 || len(exit.Answer) > 0 && exit.Answer[len(exit.Answer)-1] != "0" {
		survey.Listed = true
		complete := walkVisible(s.work, func(_ *os.File, name string) { survey.Files = append(survey.Files, name) })
		survey.Partial = !complete || len(survey.Files) > wire.MaxSurveyed
		survey.Files = survey.Files[:min(len(survey.Files), wire.MaxSurveyed)]
	}
	if slices.ContainsFunc(collects, func(request wire.Collect) bool { return request.Dir == wire.WorkDir }) {
		survey.Strays = s.findStrays()
	}
	return survey
}

func (s *surveyor) findStrays() (strays []string) {
	before := s.strays
	s.strays = map[string]strayVersion{}
	for _, folder := range []struct{ path, shown string }{{s.tmp, "/tmp/"}, {s.home, "~/"}} {
		walkVisible(folder.path, func(dir *os.File, name string) {
			if !slices.Contains(resultExtensions, strings.ToLower(path.Ext(name))) || isToolsOwn(name) {
				return
			}
			stat, err := statAt(dir, path.Base(name))
			if err != nil || stat.Size == 0 || stat.Mode&unix.S_IFMT != unix.S_IFREG {
				return
			}
			name = folder.shown + name
			if s.strays[name] = (strayVersion{stat.Size, stat.Mtim}); s.strays[name] != before[name] && len(strays) < wire.MaxSurveyed {
				strays = append(strays, name)
			}
		})
	}
	return strays
}

// isToolsOwn is true for what test runners and compilers leave in the temporary and home folders.
func isToolsOwn(name string) bool {
	return strings.Contains(name, "node_modules/") ||
		slices.ContainsFunc([]string{"pytest-of-", "go-build", "go/pkg/", "jest_", "pip-"}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// walkVisible visits the files beneath a folder, those nearest the top first, and reports whether it saw them all. It
// passes over hidden names, caches and mounts, and follows no link.
func walkVisible(root string, visit func(dir *os.File, name string)) (complete bool) {
	fd, err := unix.Open(root, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	top := os.NewFile(uintptr(fd), root)
	defer top.Close()
	var own unix.Stat_t
	complete = unix.Fstat(fd, &own) == nil
	room := maxSurveyedEntries
	// The queue has paths, because open folders would use up a guest's descriptors.
	for queue := []string{""}; len(queue) > 0 && room > 0; queue = queue[1:] {
		dir, err := openBeneath(top, queue[0])
		if err != nil {
			continue
		}
		entries, _ := dir.ReadDir(room) // an empty folder gives an error too
		room -= len(entries)
		slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
		for _, entry := range entries {
			switch name := queue[0] + entry.Name(); {
			case strings.HasPrefix(entry.Name(), ".") || wire.IsCache(entry.Name()):
			case len(name) > maxSurveyedPath:
				complete = false
			case !entry.IsDir():
				visit(dir, name)
			default:
				if stat, err := statAt(dir, entry.Name()); err == nil && stat.Dev == own.Dev {
					queue = append(queue, name+"/")
				}
			}
		}
		if dir != top {
			_ = dir.Close()
		}
	}
	return complete && room > 0
}

// openBeneath opens a folder one name at a time. It returns top itself for an empty path.
func openBeneath(top *os.File, name string) (*os.File, error) {
	dir := top
	for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '/' }) {
		inner, err := openAt(dir, part, unix.O_RDONLY|unix.O_DIRECTORY, 0)
		if dir != top {
			_ = dir.Close()
		}
		if dir = inner; err != nil {
			return nil, err
		}
	}
	return dir, nil
}
