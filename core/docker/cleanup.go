package docker

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
)

const (
	// homeLabel is on every container, and has the home folder of the sandbox that made it.
	homeLabel = "sandbox.home"
	// deadlineLabel has the Unix time after which a container that has not started never will.
	deadlineLabel = "sandbox.deadline"
	// derivedLabel is on every derived image, and has the id of its base.
	derivedLabel = "sandbox.derived-from"
)

// maxImages bounds the derived images on a daemon. A removed image is made again when it is needed.
const maxImages = 24

func (b *Backend) labels(needed time.Duration) map[string]string {
	return map[string]string{homeLabel: b.options.Home, deadlineLabel: strconv.FormatInt(time.Now().Add(needed).Unix(), 10)}
}

// remove destroys a container. If that fails, the daemon or a later sweep removes it.
func (d *daemon) remove(ctx context.Context, id string) {
	ctx, cancel := detachedContext(ctx)
	defer cancel()
	_ = d.ContainerRemove(ctx, id, container.RemoveOptions{Force: true, RemoveVolumes: true})
}

// sweep removes the containers of processes that were killed before they could start them. The daemon itself
// removes those that did start.
func (d *daemon) sweep(ctx context.Context) {
	ctx, cancel := detachedContext(ctx)
	defer cancel()
	unstarted, _ := d.ContainerList(ctx, container.ListOptions{All: true, Filters: filters.NewArgs(filters.Arg("label", deadlineLabel), filters.Arg("status", "created"))})
	for _, c := range unstarted {
		if deadline, err := strconv.ParseInt(c.Labels[deadlineLabel], 10, 64); err == nil && time.Now().Unix() > deadline {
			d.remove(ctx, c.ID)
		}
	}
}

// pruneImages removes the oldest derived images. The daemon refuses to remove one that a container uses.
func (d *daemon) pruneImages(ctx context.Context, keep string) {
	ctx, cancel := detachedContext(ctx)
	defer cancel()
	images, _ := d.ImageList(ctx, image.ListOptions{Filters: filters.NewArgs(filters.Arg("label", derivedLabel))})
	for _, id := range imagesToPrune(images, keep) {
		_, _ = d.ImageRemove(ctx, id, image.RemoveOptions{PruneChildren: true})
	}
}

// imagesToPrune skips images that the user has tagged, because an image built on ours inherits the label.
func imagesToPrune(images []image.Summary, keep string) (ids []string) {
	images = slices.DeleteFunc(images, func(i image.Summary) bool {
		return slices.ContainsFunc(i.RepoTags, func(tag string) bool {
			name := tag[strings.LastIndexByte(tag, '/')+1:] // Podman puts a registry in front
			return name == keep || (!strings.HasPrefix(name, repository+":") && name != "<none>:<none>")
		})
	})
	slices.SortFunc(images, func(a, b image.Summary) int { return cmp.Compare(b.Created, a.Created) })
	for _, old := range images[min(maxImages-1, len(images)):] {
		ids = append(ids, old.ID)
	}
	return ids
}
