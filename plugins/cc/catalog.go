package main

import (
	"regexp"
	"strings"
	"sync"

	"sandbox/core/sdk"
)

// A program is linked with the standard libraries alone, so these are the ways in. Functions such as connect and dlclose
// are left out: they do nothing without one of these, and programs use such names for their own.
var functions = sdk.Catalog{
	sdk.Process: `system popen fork vfork _Fork forkpty execl execle execlp execv execve execveat execvp execvpe fexecve
		posix_spawn posix_spawnp pidfd_spawn pidfd_spawnp wordexp proc_open`,
	sdk.Native: `syscall dlopen dlmopen dlsym dlvsym dlopen_mode dl_iterate_phdr mprotect pkey_mprotect ptrace`,
	sdk.Network: `socket getaddrinfo getaddrinfo_a gethostbyname gethostbyname2 gethostbyname_r gethostbyname2_r gethostbyaddr
		getnameinfo res_query res_nquery res_search res_nsearch res_send res_nsend rcmd rcmd_af rexec rexec_af rresvport rresvport_af clnt_create`,
}

// keywords put machine code in a program, or let one name stand for another.
const keywords = `asm __asm __asm__ PROT_EXEC weakref __weakref__ ifunc __ifunc__ __section__ redefine_extname`

// watched gives the capability of each name, under all the prefixes with which the compiler and the C library also have it.
var watched = sync.OnceValue(func() map[string]string {
	names := map[string]string{}
	for capability, listed := range functions {
		for name := range strings.FieldsSeq(listed) {
			for _, prefix := range []string{"", "__", "__builtin_", "__libc_", "_IO_"} {
				names[prefix+name] = capability
			}
		}
	}
	for name := range strings.FieldsSeq(keywords) {
		names[name] = sdk.Native
	}
	// These are here so that pasting can't make them unseen.
	for name := range strings.FieldsSeq(`__REDIRECT __REDIRECT_NTH __REDIRECT_NTHNL __CONCAT`) {
		names[name] = sdk.Eval
	}
	return names
})

// libraryMacro matches the system's own macros that paste tokens or hold assembly, such as __CONCAT.
var libraryMacro = regexp.MustCompile(`^_[_A-Z]\w*?(?:CONCAT|PASTE|GLUE|JOIN|REDIR|ASM|PRECNAME|SYMVER)|^_[_A-Z]\w*_CAT\d?$`)

// A header is listed with dots for its slashes, so that a folder covers all that is in it.
var headers = sdk.Catalog{
	sdk.OS:      `unistd.h fcntl.h dirent.h pwd.h grp.h termios.h windows.h sys linux asm`,
	sdk.Process: `spawn.h wordexp.h pty.h boost.process`,
	sdk.Native:  `dlfcn.h link.h syscall.h sys.syscall.h sys.ptrace.h boost.dll`,
	sdk.Network: `sys.socket.h sys.un.h netdb.h resolv.h netinet arpa net boost.asio boost.beast asio
		experimental.net experimental.socket experimental.internet`,
	"": `sys.types.h sys.time.h sys.timeb.h sys.times.h sys.param.h sys.queue.h sys.resource.h`,
}

var headerIndex = sync.OnceValue(headers.Index)

func headerCapability(name string) string { return headerIndex()(strings.ReplaceAll(name, "/", ".")) }

// pathCounts says how many of the first arguments of a function or a constructor may be paths.
var pathCounts = sync.OnceValue(func() map[string]int {
	counts := map[string]int{}
	for count, names := range []string{
		1: `fopen fopen64 freopen open open64 creat opendir scandir stat lstat access remove unlink mkdir rmdir chdir chmod truncate readlink
			realpath ifstream ofstream fstream wifstream wofstream path directory_iterator recursive_directory_iterator exists file_size
			remove_all create_directory create_directories current_path`,
		2: `openat rename symlink link copy_file create_symlink`,
	} {
		for name := range strings.FieldsSeq(names) {
			counts[name] = count
		}
	}
	return counts
})
