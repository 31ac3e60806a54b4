package doctor

import (
	"context"
	"fmt"
	"strings"

	"sandbox/core/cluster"
)

func (c *checker) reportWorkers(ctx context.Context, dispatcher *cluster.Dispatcher) {
	status, err := dispatcher.Status(ctx)
	if err != nil {
		return // The backend's line has already reported this.
	}
	for _, worker := range status.Workers {
		var languages []string
		for _, language := range worker.Languages {
			if language.Problem == "" {
				languages = append(languages, language.Name)
			}
		}
		c.report(passed, "worker", fmt.Sprintf("%s on %s: %d of %d slots busy, %s backend, %s",
			worker.Name, worker.Host, worker.Busy, worker.Slots, worker.Backend.Name, strings.Join(languages, ", ")))
	}
	c.report("", "queue", fmt.Sprintf("%d jobs wait for a worker", status.Queued))
}
