package guest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
)

// becomeUser waits for the host to map the box's user, and makes every thread of the guest that user.
func becomeUser(user *wire.User) error {
	if user == nil {
		return nil
	}
	if _, err := os.Stdin.Read(make([]byte, 1)); err != nil {
		return fmt.Errorf("wait for the box's user: %w", err)
	}
	const id = wire.UserID
	if user.LeaveRoot {
		// A change of user clears the signal that ends the box with its host.
		err := cmp.Or(syscall.Setgroups(nil), syscall.Setresgid(id, id, id), syscall.Setresuid(id, id, id),
			unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0))
		if err != nil {
			return fmt.Errorf("become the box's user: %w", err)
		}
	}
	if os.Geteuid() != id || os.Getegid() != id {
		return errors.New("the box's user is not mapped")
	}
	return nil
}
