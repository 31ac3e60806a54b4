package doctor

import (
	"context"
	"fmt"
	"strings"

	"sandbox/core/cluster"
)

func (e *examination) reportWorkers(ctx context.Context, front *cluster.Front) {
	status, err := front.Status(ctx)
	if err != nil {
		return // the backend's line has said it
	}
	for _, worker := range status.Workers {
		var languages []string
		for _, language := range worker.Languages {
			if language.Problem == "" {
				languages = append(languages, language.Name)
			}
		}
		e.report(passed, "worker", fmt.Sprintf("%s on %s: %d of %d slots busy, %s backend, %s",
			worker.Name, worker.Host, worker.Busy, worker.Slots, worker.Backend.Name, strings.Join(languages, ", ")))
	}
	e.report("", "queue", fmt.Sprintf("%d jobs wait for a worker", status.Queued))
}
