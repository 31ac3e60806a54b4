package confine

import (
	"fmt"
	"math/rand/v2"

	"golang.org/x/sys/unix"
)

// ChooseCPUs gives that many of the caller's CPUs, or none if it has no more than that. It picks at random, which
// spreads the boxes of many processes without their having to agree.
func ChooseCPUs(limit int) ([]int, error) {
	var own unix.CPUSet
	if err := unix.SchedGetaffinity(0, &own); err != nil {
		return nil, fmt.Errorf("list the CPUs: %w", err)
	}
	if limit >= own.Count() {
		return nil, nil
	}
	var cpus []int
	for cpu := 0; len(cpus) < own.Count(); cpu++ {
		if own.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	rand.Shuffle(len(cpus), func(i, j int) { cpus[i], cpus[j] = cpus[j], cpus[i] })
	return cpus[:limit], nil
}
