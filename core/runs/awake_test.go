package runs

import (
	"context"
	"testing"
	"time"

	"sandbox/core"
)

// stuckSession was made with another admin secret, and its kill does not return.
type stuckSession struct {
	core.AwakeSession
	killed chan<- struct{}
	end    <-chan struct{}
}

func (stuckSession) Info() (info core.AwakeInfo) {
	info.Token, info.Key = core.AdminToken(), "replaced"
	return info
}

func (s stuckSession) Kill(context.Context) error {
	s.killed <- struct{}{}
	<-s.end
	return nil
}

type awakeList struct {
	core.Service
	core.AwakeService
	sessions []core.AwakeSession
}

func (l awakeList) ListAwake() []core.AwakeSession { return l.sessions }

func TestOneSlowKillHoldsUpNoOtherRevocation(t *testing.T) {
	killed := make(chan struct{}, 2)
	session := stuckSession{killed: killed, end: t.Context().Done()}
	m := New(Options{Service: awakeList{sessions: []core.AwakeSession{session, session}}, Limits: Limits{Slots: 1}})
	m.hasAwake.Store(true)
	go m.killRevoked(t.Context())
	for range 2 {
		select {
		case <-killed:
		case <-time.After(time.Minute):
			t.Fatal("a session was not killed")
		}
	}
}
