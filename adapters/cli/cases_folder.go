package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"sandbox/core"
)

// caseFiles are the paths of one case's files.
type caseFiles struct{ name, input, expected string }

// findCases pairs the files in a folder and beneath it, in the order that a person would number them.
func findCases(dir string) ([]caseFiles, error) {
	byName, size := map[string]*caseFiles{}, core.Size(0)
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := name != "." && strings.HasPrefix(path.Base(name), ".")
		extension := strings.ToLower(path.Ext(name))
		switch {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case err != nil || hidden || entry.IsDir() || !slices.Contains([]string{".in", ".out", ".ans"}, extension):
			return err
		}
		file, stem := filepath.Join(dir, filepath.FromSlash(name)), strings.TrimSuffix(name, path.Ext(name))
		info, err := os.Stat(file)
		if err != nil {
			return err
		}
		byName[stem] = cmp.Or(byName[stem], &caseFiles{name: stem})
		role := &byName[stem].expected
		if extension == ".in" {
			role = &byName[stem].input
		}
		switch size += core.Size(info.Size()); {
		case !info.Mode().IsRegular():
			return core.Errorf(core.ErrBadRequest, "%s is not a regular file: move it out of the cases", file)
		case *role != "":
			return core.Errorf(core.ErrBadRequest, "%s and %s are for the same case: keep one of them", *role, file)
		case len(byName) > core.MaxCases || size > core.MaxLocalCasesSize:
			return core.Errorf(core.ErrBadRequest, "%s has more than %d cases or %s: split them between several folders", dir, core.MaxCases, core.MaxLocalCasesSize)
		}
		*role = file
		return nil
	})
	if err != nil {
		return nil, err
	}
	return pairedCases(dir, byName)
}

// pairedCases refuses a file without its partner, which may be misnamed and would otherwise go unchecked.
func pairedCases(dir string, byName map[string]*caseFiles) (cases []caseFiles, err error) {
	digits := regexp.MustCompile(`\d+`)
	padded := func(name string) string {
		return digits.ReplaceAllStringFunc(name, func(number string) string { return fmt.Sprintf("%020s", number) })
	}
	for _, name := range slices.SortedFunc(maps.Keys(byName), func(a, b string) int { return cmp.Or(cmp.Compare(padded(a), padded(b)), cmp.Compare(a, b)) }) {
		switch one := byName[name]; {
		case one.input == "":
			return nil, core.Errorf(core.ErrBadRequest, "%s has no input: add %s.in, which may be empty", one.expected, name)
		case one.expected == "":
			return nil, core.Errorf(core.ErrBadRequest, "%s has no expected output: add %s.out or %[2]s.ans", one.input, name)
		default:
			cases = append(cases, *one)
		}
	}
	if len(cases) == 0 {
		return nil, core.Errorf(core.ErrBadRequest, "%s has no cases: give each one a NAME.in, with a NAME.out or a NAME.ans", dir)
	}
	return cases, nil
}

// read undoes how an editor saved a text file, unless every byte counts.
func (f caseFiles) read(exact bool) (core.Case, error) {
	var texts [2]string
	for i, file := range []string{f.input, f.expected} {
		data, err := os.ReadFile(file)
		if err != nil {
			return core.Case{}, err
		}
		if clean := core.CleanText(data); !exact && utf8.Valid(clean) && !bytes.Contains(clean, []byte{0}) {
			data = clean
		}
		texts[i] = string(data)
	}
	return core.Case{Name: f.name, Stdin: texts[0], ExpectedOutput: &texts[1]}, nil
}

// checkUnshared refuses to give the boxes a path that is, or has beneath it, a file of the cases.
func checkUnshared(cases []caseFiles, shared []string) error {
	for _, given := range shared {
		local := given
		if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(given, "~/") {
			local = filepath.Join(home, given[2:])
		}
		info, err := os.Stat(local)
		if err != nil {
			continue // reported with the rest of the request
		}
		for _, one := range cases {
			for _, file := range []string{one.expected, one.input} {
				if isWithin(file, info) {
					return core.Errorf(core.ErrBadRequest, "the program could read %s, because it is given %s: keep the cases outside of --file and --mount", file, given)
				}
			}
		}
	}
	return nil
}

func isWithin(file string, ancestor fs.FileInfo) bool {
	file, _ = filepath.Abs(file)
	file, _ = filepath.EvalSymlinks(file) // it has just been found
	for last := ""; file != last; last, file = file, filepath.Dir(file) {
		if info, err := os.Stat(file); err == nil && os.SameFile(info, ancestor) {
			return true
		}
	}
	return false
}
