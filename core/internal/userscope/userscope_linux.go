package userscope

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"

	"sandbox/core/procfs"
)

// timeout bounds the wait for a systemd that has stopped answering.
const timeout = 10 * time.Second

// ErrNoSession means that this process is not part of an ordinary user's systemd session on cgroup v2.
var ErrNoSession = errors.New("not in a systemd user session")

// Origin is a cgroup that this process may leave for a scope.
type Origin struct {
	// unit is empty unless it belongs to the user's systemd. A login's belongs to the system's.
	unit string
}

// Find returns the process's cgroup, or says why the process must stay in it.
func Find() (Origin, error) {
	membership, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return Origin{}, err
	}
	return find("/sys/fs/cgroup", string(membership), os.Getuid())
}

func find(mountPoint, membership string, uid int) (Origin, error) {
	// On version 1, the line for version 2 comes last.
	slice := fmt.Sprintf("/user.slice/user-%d.slice/", uid)
	path, inSession := strings.CutPrefix(strings.TrimSpace(membership), "0::"+slice)
	if !inSession || uid == 0 {
		return Origin{}, ErrNoSession
	}
	manager := fmt.Sprintf("user@%d.service/", uid)
	path, managed := strings.CutPrefix(path, manager)
	dir, names := filepath.Join(mountPoint, slice), strings.Split(path, "/")
	var origin Origin
	if managed {
		dir = filepath.Join(dir, manager)
		if i := slices.IndexFunc(names, func(name string) bool { return !strings.HasSuffix(name, ".slice") }); i >= 0 {
			origin.unit = strings.TrimPrefix(names[i], "_") // systemd's escape for names that the kernel uses
		}
	}
	for _, name := range names {
		dir = filepath.Join(dir, name)
		for _, file := range []string{"memory.max", "memory.high", "memory.swap.max", "cpu.max"} {
			if limit := procfs.Read(filepath.Join(dir, file)); len(limit) > 0 && limit[0] != "max" {
				return Origin{}, fmt.Errorf("a scope of its own would free sandbox from the %s of %s", file, name)
			}
		}
	}
	return origin, nil
}

// Leave moves this process, without the children that it has already, into a new delegated scope. The scope is stopped
// when the origin's unit is, so the caller must leave a process behind to keep that from being empty.
func (o Origin) Leave() error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	if err := o.startScope(ctx); err != nil {
		return fmt.Errorf("your systemd gave sandbox no scope: %w", cmp.Or(ctx.Err(), err))
	}
	return nil
}

func (o Origin) startScope(ctx context.Context) error {
	// MCP clients pass on few variables, and the library's own search would then start a new bus.
	address := cmp.Or(os.Getenv("DBUS_SESSION_BUS_ADDRESS"), fmt.Sprintf("unix:path=/run/user/%d/bus", os.Getuid()))
	conn, err := systemd.NewConnection(func() (*dbus.Conn, error) { return dbus.Connect(address, dbus.WithContext(ctx)) })
	if err != nil {
		return err
	}
	defer conn.Close()
	properties := []systemd.Property{
		systemd.PropDescription("sandbox and its boxes"),
		systemd.PropPids(0), // the sender, whichever PID namespace it is in
		{Name: "Delegate", Value: dbus.MakeVariant(true)},
		{Name: "CollectMode", Value: dbus.MakeVariant("inactive-or-failed")},
	}
	if o.unit != "" {
		properties = append(properties, systemd.PropBindsTo(o.unit))
	}
	done := make(chan string, 1)
	name := fmt.Sprintf("sandbox-%d-%.6s.scope", os.Getpid(), strings.ToLower(rand.Text()))
	if _, err := conn.StartTransientUnitContext(ctx, name, "fail", properties, done); err != nil {
		return err
	}
	select {
	case result := <-done:
		if result != "done" {
			return fmt.Errorf("the result of starting %s is %q", name, result)
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
