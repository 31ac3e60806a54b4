package pluginhost

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"sandbox/core"
	"sandbox/core/cache"
)

func TestOnlyASlowOrBrokenPluginLosesItsGracePeriod(t *testing.T) {
	for name, test := range map[string]struct {
		takes      time.Duration
		err        error
		waitsAgain bool
	}{
		"quick":     {grace / 2, nil, true},
		"transient": {grace / 2, core.Errorf(core.ErrTransient, "is still being written"), true},
		"broken":    {grace / 2, errors.New("crashed"), false},
		"slow":      {grace * 2, nil, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			p := &plugin{revision: name, cache: cache.Dir(t.TempDir())}
			first := &describeCall{done: make(chan struct{})}
			time.AfterFunc(test.takes, func() { p.finishDescribe(first, nil, test.err) })
			p.awaitBriefly(t.Context(), first)
			<-first.done

			start := time.Now()
			p.awaitBriefly(t.Context(), &describeCall{done: make(chan struct{})})
			assert.Equal(t, test.waitsAgain, time.Since(start) > 0, name)
		})
	}
}
