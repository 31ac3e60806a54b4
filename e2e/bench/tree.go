package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
)

// processTree gives the /proc folders of a process and all of its descendants.
func processTree(pid int) []string {
	children := map[int][]int{}
	statuses, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, status := range statuses {
		id, _ := strconv.Atoi(filepath.Base(filepath.Dir(status)))
		if parent, err := numberIn(status, `PPid:\s*(\d+)`); err == nil {
			children[int(parent)] = append(children[int(parent)], id)
		}
	}
	var folders []string
	for queue := []int{pid}; len(queue) > 0; queue = append(queue[1:], children[queue[0]]...) {
		folders = append(folders, fmt.Sprint("/proc/", queue[0]))
	}
	return folders
}

// sumOver adds up a number from the files that match a pattern in the /proc folder of each process in the tree.
func sumOver(pid int, files, number string) (sum float64, err error) {
	for _, folder := range processTree(pid) {
		matches, _ := filepath.Glob(filepath.Join(folder, files))
		if len(matches) == 0 {
			return 0, fmt.Errorf("%s has no %s: it has ended, or the kernel does not keep that figure", folder, files)
		}
		for _, file := range matches {
			n, err := numberIn(file, number)
			if err != nil {
				return 0, err
			}
			sum += n
		}
	}
	return sum, nil
}

func numberIn(file, pattern string) (float64, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return 0, err
	}
	match := regexp.MustCompile(pattern).FindSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("%s has no %s", file, pattern)
	}
	return strconv.ParseFloat(string(match[1]), 64)
}

// treeMegabytes is the proportional set size, which counts a shared page once.
func treeMegabytes(pid int) (float64, error) {
	kibibytes, err := sumOver(pid, "smaps_rollup", `(?m)^Pss:\s*(\d+)`)
	return kibibytes * 1024 / 1e6, err
}

// treeCPUMilliseconds is the scheduler's count, which unlike clock ticks misses no short wake-up.
func treeCPUMilliseconds(pid int) (float64, error) {
	nanoseconds, err := sumOver(pid, "task/*/schedstat", `^(\d+)`)
	return nanoseconds / 1e6, err
}
