package pluginhost

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// Watch calls changed whenever the languages may differ, until ctx ends. It starts no plugin that was not tried before.
// It looks at the folders one interval after a call or a change to them, and at every interval only while a plugin is
// failing or where the system reports no changes.
func (h *Host) Watch(ctx context.Context, interval time.Duration, changed func()) {
	for seen := h.fingerprint(ctx); ctx.Err() == nil; {
		// Notifications start before the look, so that no change falls between the two.
		touched, stop := h.notifyOfChange()
		if now := h.fingerprint(ctx); now != seen {
			seen = now
			changed()
		}
		select {
		case <-h.scanned: // that was this look
		default:
		}
		if touched != nil && !h.anyBlocked() {
			select {
			case <-ctx.Done():
			case <-touched:
			case <-h.scanned:
			}
		}
		stop()
		select {
		case <-ctx.Done():
		case <-time.After(interval):
		}
	}
}

func (h *Host) notifyOfChange() (touched <-chan struct{}, stop func()) {
	plugins, err := h.find()
	if err != nil {
		return nil, func() {}
	}
	if h.PinsFile == "" {
		return notifyOfChange(h.dirs, plugins)
	}
	return notifyOfChange(append(slices.Clip(h.dirs), h.PinsFile), plugins)
}

func (h *Host) anyBlocked() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, p := range h.plugins {
		if p.blocked.Load() {
			return true
		}
	}
	return false
}

func (h *Host) fingerprint(ctx context.Context) string {
	plugins, err := h.scan()
	state := fmt.Sprintln(err)
	for _, p := range plugins {
		state += p.revision + "\n"
		if p.blocked.Load() {
			dc := p.startDescribe(seenFiles{})
			state += fmt.Sprintln(dc.await(ctx) == nil && dc.err == nil)
		}
	}
	return state
}
