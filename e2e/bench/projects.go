package main

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
)

// testSuite takes over 5 s, in tests that each compute, write files and start a process.
const testSuite = `import hashlib, pathlib, subprocess, unittest

class Test(unittest.TestCase):
    def work(self):
        total = sum(i * i for i in range(1_500_000))
        for i in range(50):
            path = pathlib.Path(f"scratch-{i}")
            path.write_text(hashlib.sha256(str(total + i).encode()).hexdigest())
            self.assertEqual(len(path.read_text()), 64)
            path.unlink()
        subprocess.run(["true"], check=True)

for n in range(80):
    setattr(Test, f"test_{n}", Test.work)
`

// projectRows measure sandbox exec. The projects are made in dir when a row first needs them.
func projectRows(program, home, dir string) ([]row, error) {
	program, err := filepath.Abs(program)
	if err != nil {
		return nil, err
	}
	sandbox := command{program, "--home", home}
	python, err := bareInterpreter(sandbox, "python")
	if err != nil {
		return nil, err
	}
	in := func(project string, c command) command {
		return command{"env", "-C", filepath.Join(dir, project)}.with(c...)
	}
	nothing, tests := sandbox.with("exec", "--", "true"), python.with("-B", "-m", "unittest")
	makeSmall := sync.OnceValue(func() error { return makeSmallProjects(dir) })
	makeLarge := sync.OnceValue(func() error { return makeLargeProject(filepath.Join(dir, "large")) })
	return []row{
		{
			name: "Projects: exec of true among 100,000 files, compared with none", unit: "ms", samples: 31, target: timesAtMost(1.5),
			ours: probe(in("large", nothing).milliseconds).after(makeLarge), baseline: probe(in("empty", nothing).milliseconds).after(makeSmall),
		},
		{
			name: "Projects: exec of a test suite, compared with the bare suite", unit: "ms", samples: 3, target: timesAtMost(1.1),
			ours:     probe(in("suite", sandbox.with("exec", "--").with(tests...)).milliseconds).after(makeSmall),
			baseline: probe(in("suite", tests).milliseconds).after(makeSmall),
		},
	}, nil
}

func makeSmallProjects(dir string) error {
	for _, name := range []string{"empty", "suite"} {
		if err := os.MkdirAll(filepath.Join(dir, name), 0o755); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, "suite", "test_work.py"), []byte(testSuite), 0o644)
}

// makeLargeProject has 20 files in each folder, as a large node_modules roughly does.
func makeLargeProject(dir string) error {
	for i := range treeFiles {
		folder := filepath.Join(dir, fmt.Sprint("package-", i/1000), fmt.Sprint("module-", i/20))
		if err := os.MkdirAll(folder, 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(folder, fmt.Sprint("file-", i, ".js")), nil, 0o644); err != nil {
			return err
		}
	}
	return nil
}
