package judge0

import "fmt"

// The bounds of stack_limit, in KiB. The default is Judge0's, and the least is enough for any runtime to start.
const minStackKB, defaultStackKB, maxStackKB = 2048, 64000, 1 << 20

// stack gives the size of the stack for a language that can be given one, and otherwise zero.
func (r reader) stack(language string) int64 {
	const name = "stack_limit"
	size := r.number(name, defaultStackKB)
	if size < minStackKB || size > maxStackKB {
		r.refuse(name, "must be from %d to %d", minStackKB, maxStackKB)
	}
	switch language {
	case "c", "cpp":
		return int64(size)
	case "go", "java", "javascript", "typescript", "":
		// These runtimes size their own stacks, so the limit changes no verdict in Judge0 either.
	default:
		if r.given(name) {
			r.refuse(name, "can't be enforced for %s by this server: leave it out", language)
		}
	}
	return 0
}

func (in request) stackOptions() []string {
	if in.StackKB == 0 {
		return nil
	}
	return []string{fmt.Sprint("-DSANDBOX_STACK_KB=", in.StackKB)}
}
