package confine

// allowedSyscalls is what ordinary programs use. Every other call fails with ENOSYS, which libraries take as an older
// kernel and work around: that is how clone3, whose flags a filter can't read, falls back to clone.
// Names that an architecture lacks are skipped.
const allowedSyscalls = `
	read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek close close_range dup dup2 dup3
	open openat openat2 creat fcntl ioctl flock fsync fdatasync sync_file_range fadvise64 readahead fallocate
	sendfile splice tee copy_file_range pipe pipe2 truncate ftruncate
	stat fstat lstat newfstatat fstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat
	getdents getdents64 getcwd chdir fchdir umask mkdir mkdirat rmdir mknod mknodat
	rename renameat renameat2 link linkat symlink symlinkat unlink unlinkat
	getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr
	chmod fchmod fchmodat chown fchown lchown fchownat utime utimes utimensat futimesat

	brk mmap munmap mremap mprotect madvise msync mincore mlock mlock2 munlock mlockall munlockall membarrier
	get_mempolicy pkey_alloc pkey_free pkey_mprotect

	clone fork vfork execve execveat exit exit_group wait4 waitid arch_prctl prctl set_tid_address set_robust_list rseq
	futex futex_waitv sched_yield sched_getaffinity sched_getparam sched_getscheduler sched_getattr
	sched_get_priority_max sched_get_priority_min sched_rr_get_interval getcpu getpriority setpriority
	getpid getppid gettid getpgid getpgrp getsid setpgid setsid pidfd_open
	getuid geteuid getgid getegid getgroups getresuid getresgid capget
	setuid setgid setreuid setregid setresuid setresgid
	getrlimit setrlimit prlimit64 getrusage times sysinfo uname getrandom

	rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack restart_syscall
	kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal signalfd signalfd4 pause

	time gettimeofday clock_gettime clock_getres clock_nanosleep nanosleep alarm getitimer setitimer
	timer_create timer_settime timer_gettime timer_getoverrun timer_delete timerfd_create timerfd_settime timerfd_gettime

	poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2 eventfd eventfd2
	inotify_init inotify_init1 inotify_add_watch inotify_rm_watch

	socket socketpair bind listen accept accept4 connect shutdown getsockname getpeername getsockopt setsockopt
	sendto sendmsg sendmmsg recvfrom recvmsg recvmmsg
`

// unmappedMemorySyscalls can hold memory that belongs to no process. A cgroup counts that, and a watchdog can't.
const unmappedMemorySyscalls = `memfd_create shmget shmat shmdt shmctl semget semop semtimedop semctl`
