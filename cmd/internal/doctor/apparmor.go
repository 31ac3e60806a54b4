package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// reportAppArmor prints the profile that lets sandbox, and nothing else, make user namespaces. Code in a box still can't.
func (c *checker) reportAppArmor() {
	program, err := os.Executable()
	if err == nil {
		program, err = filepath.EvalSymlinks(program)
	}
	if err != nil {
		program = "/path/to/sandbox"
	}
	c.report(missing, "native", "AppArmor keeps it from making user namespaces. To allow sandbox alone, best from a folder that only root can write to, run:")
	fmt.Fprintf(c.out, `
sudo tee /etc/apparmor.d/sandbox >/dev/null <<'PROFILE'
abi <abi/4.0>,
include <tunables/global>

profile sandbox "%s" flags=(unconfined) {
  userns,
}
PROFILE
sudo apparmor_parser -r /etc/apparmor.d/sandbox

`, literalPattern(program))
}

// literalPattern escapes a path, which AppArmor would read as a pattern.
func literalPattern(path string) string {
	var pattern strings.Builder
	for _, b := range []byte(path) {
		if b < ' ' || strings.IndexByte(`"\*?[]{}^@,`, b) >= 0 {
			fmt.Fprintf(&pattern, `\%03o`, b)
		} else {
			pattern.WriteByte(b)
		}
	}
	return pattern.String()
}
