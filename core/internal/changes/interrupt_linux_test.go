package changes

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"sandbox/core"
)

// Variables by which a test starts this program again.
const (
	killAtVariable    = "CHANGES_TEST_KILL_AT"
	namespaceVariable = "CHANGES_TEST_IN_NAMESPACE"
)

const ordinaryUser = 61234

var (
	readOnlyDir = node{Mode: fs.ModeDir | 0o555}
	// Between these two there is a step of every kind.
	treeBefore = tree{
		"edit": file("0"), "gone/deep/f": file("0"), "gone/deep": readOnlyDir, "to-dir": file("0"), "to-link/f": file("0"),
		"locked": readOnlyDir, "locked/f": file("0"), "private": dir, "skipped": file("0"),
	}.filled()
	treeAfter = tree{
		"edit": {0o755, "1"}, "new": readOnlyDir, "new/f": file("1"), "to-dir/f": file("1"), "to-link": link("new"),
		"locked": readOnlyDir, "locked/f": file("1"), "private": {Mode: fs.ModeDir | 0o700}, "skipped": file("0"),
	}.filled()
)

// TestMain can act as a process that applies a set, and is killed at a given checkpoint.
func TestMain(m *testing.M) {
	at, err := strconv.Atoi(os.Getenv(killAtVariable))
	if err != nil {
		os.Exit(m.Run())
	}
	s := New(os.Args[1])
	s.checkpoint = func() {
		if at--; at == 0 {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}
	}
	if _, err := s.Apply(context.Background(), os.Args[2], os.Args[3:]); err != nil {
		panic(err)
	}
}

// killedAt gives nil once an apply has fewer checkpoints than that.
func killedAt(t *testing.T, at int) (p *project, id string) {
	p = newProject(t, treeBefore)
	id = p.collect(viewBetween(p.folder, treeBefore, treeAfter.with(tree{"skipped": file("1")}))).ID
	cmd := exec.Command("/proc/self/exe", p.dir, id, p.at("skipped"))
	cmd.Env = append(os.Environ(), killAtVariable+"="+strconv.Itoa(at))
	out, err := cmd.CombinedOutput()
	if err == nil {
		p.requireHolds(treeAfter)
		require.Greater(t, at, 20)
		return nil, ""
	}
	require.EqualError(t, err, "signal: killed", "%s", out)
	return p, id
}

// recoverInFits cuts a recovery short after each of its writes, until one gets through.
func recoverInFits(p *project) (sentences []string) {
	cut := errors.New("cut short")
	for allowed, done := 0, false; !done; allowed++ {
		s, count := New(p.dir), 0
		s.checkpoint = func() {
			if count++; count > 1+allowed/3 {
				panic(cut)
			}
		}
		func() {
			defer func() {
				if r := recover(); r != nil {
					require.Same(p.t, cut, r)
				}
			}()
			var err error
			sentences, err = s.Recover(p.t.Context())
			require.NoError(p.t, err)
			done = true
		}()
	}
	journals, err := p.names("journals")
	require.NoError(p.t, err)
	require.Empty(p.t, journals, sentences)
	return sentences
}

func TestAKillAtAnyStepLosesNothing(t *testing.T) {
	t.Parallel()
	for at := 1; ; at++ {
		p, id := killedAt(t, at)
		if p == nil {
			return
		}
		if !strings.Contains(strings.Join(recoverInFits(p), ""), "finished") {
			p.requireHolds(treeBefore)
			p.mustApply(id, "skipped")
		}
		p.requireHolds(treeAfter)
		sets, err := p.List(t.Context())
		require.NoError(t, err)
		require.Len(t, sets, 1)
		require.Equal(t, []string{"modified skipped"}, p.summary(sets[0]))
	}
}

func TestRecoveryKeepsWhatTheUserDidMeanwhile(t *testing.T) {
	t.Parallel()
	for at := 1; ; at++ {
		p, _ := killedAt(t, at)
		if p == nil {
			return
		}
		if info, err := os.Lstat(p.at("to-link")); err == nil && !info.IsDir() {
			require.NoError(t, os.Remove(p.at("to-link")))
		}
		var edited []string
		for _, name := range []string{"edit", "to-dir/mine", "gone/mine", "to-link"} {
			if os.WriteFile(p.at(name), []byte("user"), 0o644) == nil {
				edited = append(edited, name)
			}
		}
		sentences := strings.Join(recoverInFits(p), "")
		now := snapshot(t, p.folder)
		for _, name := range edited {
			require.Equal(t, "user", now[name].Data, "%s at %d", name, at)
		}
		for name := range now {
			require.False(t, strings.HasSuffix(name, ".old") || strings.HasSuffix(name, ".new"), "%s at %d", name, at)
			if strings.HasSuffix(name, ".orig") {
				require.Contains(t, sentences, name)
			}
		}
		if strings.Contains(sentences, "undone") {
			require.True(t, slices.ContainsFunc(slices.Collect(maps.Keys(now)), func(name string) bool {
				return strings.HasPrefix(name, "to-link") && now[name] == treeBefore["to-link/f"]
			}), "at %d: %v", at, now)
		}
	}
}

// again runs tests in a new process, from a copy of this program that every user can reach.
func again(t *testing.T, tests string, attributes *syscall.SysProcAttr, env ...string) {
	base := tempDir(t)
	program, err := os.ReadFile("/proc/self/exe")
	syscall.ForkLock.RLock() // A child that another test forks meanwhile would keep the file open, and so from being executed.
	err = errors.Join(err, os.WriteFile(base+"/test", program, 0o755))
	syscall.ForkLock.RUnlock()
	require.NoError(t, errors.Join(err, os.Chmod(base, 0o777), os.Chmod(filepath.Dir(base), 0o755)))
	cmd := exec.Command(base+"/test", "-test.v", "-test.run", tests)
	cmd.Dir, cmd.SysProcAttr, cmd.Env = base, attributes, append(append(os.Environ(), "TMPDIR="+base, "HOME="+base), env...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil && errors.Is(err, fs.ErrPermission) {
		t.Skip("can't start a process like that here:", err)
	}
	require.NoError(t, err, "%s", out)
	require.Contains(t, string(out), "--- PASS")
}

func TestAsAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("the other tests already are")
	}
	again(t, "TestAKill|TestRecovery|TestAConflict|TestAnEditDuring|TestAFullDisk|TestAMount",
		&syscall.SysProcAttr{Credential: &syscall.Credential{Uid: ordinaryUser, Gid: ordinaryUser}})
}

// inOwnNamespace reports whether the test may mount. If not, it has been run in a process that may.
func inOwnNamespace(t *testing.T) bool {
	if os.Getenv(namespaceVariable) != "" {
		return true
	}
	attributes := &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		// The user keeps its id, and gains only the right to mount.
		attributes = &syscall.SysProcAttr{
			Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS, AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN},
			UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}},
		}
	}
	again(t, "^"+t.Name()+"$", attributes, namespaceVariable+"=1")
	return false
}

func mountTmpfs(t *testing.T, at, options string) {
	require.NoError(t, os.MkdirAll(at, 0o755))
	if err := syscall.Mount("tmpfs", at, "tmpfs", 0, "mode=755,"+options); errors.Is(err, fs.ErrPermission) {
		t.Skip("may not mount here")
	} else {
		require.NoError(t, err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(at, syscall.MNT_DETACH) })
}

func TestAFullDiskLosesNothing(t *testing.T) {
	if !inOwnNamespace(t) {
		return
	}
	// The project and the store share the disk, which gains a block or an inode at a time.
	for _, option := range []string{"nr_blocks=", "nr_inodes="} {
		p := newProject(t, nil)
		disk := filepath.Dir(p.folder)
		mountTmpfs(t, disk, "size=1m,nr_inodes=1000")
		require.NoError(t, os.Mkdir(p.folder, 0o755))
		treeBefore.write(t, p.folder)
		set := p.collect(viewBetween(p.folder, treeBefore, treeAfter))
		var stat syscall.Statfs_t
		require.NoError(t, syscall.Statfs(disk, &stat))
		used := map[string]uint64{"nr_blocks=": stat.Blocks - stat.Bfree, "nr_inodes=": stat.Files - stat.Ffree}[option]
		for free := uint64(0); ; free++ {
			require.NoError(t, syscall.Mount("", disk, "", syscall.MS_REMOUNT, option+strconv.FormatUint(used+free, 10)))
			if free == 0 {
				_, err := p.tryCollect(p.view(tree{"more": file("x")}))
				require.Error(t, err)
			}
			_, err := p.apply(set.ID)
			if err == nil {
				require.Greater(t, free, uint64(4))
				break
			}
			require.ErrorContains(t, err, "nothing was applied")
			require.ErrorContains(t, err, "space")
			p.requireHolds(treeBefore)
		}
		p.requireHolds(treeAfter)
	}
}

func TestAMountBeneathTheFolderIsLeftAlone(t *testing.T) {
	if !inOwnNamespace(t) {
		return
	}
	p := newProject(t, tree{"d/f": file("0"), "later": dir})
	mountTmpfs(t, p.at("d/mount"), "size=1m")
	tree{"d/mount/f": file("canary")}.write(t, p.folder)
	require.Empty(t, p.collect(p.view(tree{"d/mount/f": file("1")})).ID)
	require.Contains(t, p.notes, "separate mount")
	p.mustApply(p.collect(p.view(nil, "d")).ID)

	set := p.collect(p.view(tree{"later/f": file("1")}))
	mountTmpfs(t, p.at("later"), "size=1m")
	_, err := p.apply(set.ID)
	require.ErrorIs(t, err, core.ErrConflict)
	p.requireHolds(tree{"d/mount/f": file("canary"), "later": dir})
}
