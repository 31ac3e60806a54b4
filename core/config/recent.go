package config

import (
	"sync"
	"time"
)

// recentTime is shorter than the wait for a changed file to settle, and longer than a quick call.
const recentTime = 20 * time.Millisecond

// latestLoad is the result of the Load that began last.
type latestLoad struct {
	mu     sync.Mutex
	began  time.Time
	config *Config
}

func (l *latestLoad) note(began time.Time, config *Config) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if began.After(l.began) {
		l.began, l.config = began, config
	}
}

// Recent is [Source.Load] for the later steps of a call. If a load began a moment ago, as it does when a call is
// admitted, it gives that result and reads no file. The caller must not change the result.
func (s *Source) Recent() (*Config, error) {
	s.latest.mu.Lock()
	config, age := s.latest.config, time.Since(s.latest.began)
	s.latest.mu.Unlock()
	if config != nil && age < recentTime {
		return config, nil
	}
	return s.Load()
}
