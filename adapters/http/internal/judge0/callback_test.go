package judge0

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/core"
)

func TestOnlyListedHostsMayBeCalledBack(t *testing.T) {
	settings := core.Settings{CallbackHosts: []string{"grader.test", "tls.test:443", "[::1]:9000"}}
	for address, allowed := range map[string]bool{
		"https://Grader.Test/done?id=1": true, "http://grader.test:80/": true, "https://tls.test/": true, "http://[::1]:9000/": true,
		"http://grader.test:8080/": false, "http://tls.test/": false, "http://[::1]/": false, "ftp://grader.test/": false,
		"http://grader.test@other.test/": false, "http://grader.test.other.test/": false, "http://sub.grader.test/": false, "grader.test": false,
	} {
		assert.Equal(t, allowed, checkCallback(address, settings) == nil, address)
	}
}
