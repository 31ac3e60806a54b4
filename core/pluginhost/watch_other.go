//go:build !linux

package pluginhost

// notifyOfChange can't tell of changes on this system.
func notifyOfChange(_, _ []string) (touched <-chan struct{}, stop func()) { return nil, func() {} }
