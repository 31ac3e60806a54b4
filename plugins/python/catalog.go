package main

import (
	"slices"
	"strings"
	"sync"

	"sandbox/core/sdk"
)

// Builtins go by their bare names.
var capabilityOf = sync.OnceValue(func() func(string) string {
	return sdk.Catalog{
		sdk.Eval: `eval exec compile __import__ __loader__ importlib.import_module importlib.__import__ importlib.reload
			importlib.util.spec_from_file_location importlib.util.module_from_spec importlib.machinery.SourceFileLoader
			imp runpy zipimport pkgutil.resolve_name pydoc.locate code.InteractiveInterpreter code.InteractiveConsole
			code.interact codeop types.CodeType marshal.load marshal.loads pickle.load pickle.loads pickle.Unpickler
			_sandbox __magic__`,
		sdk.Process: `subprocess _posixsubprocess pty pexpect webbrowser os.system os.popen os.startfile os.fork os.forkpty
			os.execl os.execle os.execlp os.execlpe os.execv os.execve os.execvp os.execvpe os.posix_spawn os.posix_spawnp
			os.spawnl os.spawnle os.spawnlp os.spawnlpe os.spawnv os.spawnve os.spawnvp os.spawnvpe psutil.Popen
			asyncio.create_subprocess_exec asyncio.create_subprocess_shell asyncio.subprocess.create_subprocess_exec
			asyncio.subprocess.create_subprocess_shell`,
		sdk.Load:   `sys.path site.addsitedir`,
		sdk.Native: `ctypes _ctypes cffi _cffi_backend numpy.ctypeslib`,
		sdk.Network: `socket.socket socket.create_connection socket.create_server socket.getaddrinfo socket.gethostbyname
			socket.gethostbyname_ex socket.gethostbyaddr _socket socketserver ssl.get_server_certificate urllib.request
			http.client.HTTPConnection http.client.HTTPSConnection http.server ftplib smtplib poplib imaplib telnetlib
			xmlrpc asyncio.open_connection asyncio.open_unix_connection asyncio.start_server asyncio.start_unix_server
			multiprocessing.connection.Client multiprocessing.connection.Listener
			requests httpx aiohttp urllib3 websocket websockets paramiko`,
		"": `subprocess.PIPE subprocess.STDOUT subprocess.DEVNULL subprocess.CalledProcessError subprocess.TimeoutExpired
			subprocess.CompletedProcess subprocess.list2cmdline urllib.request.pathname2url urllib.request.url2pathname
			requests.exceptions`,
	}.Index()
})

// canonical gives the usual name of a symbol that has several.
func canonical(symbol string) string {
	switch owner, member, _ := strings.Cut(symbol, "."); {
	case owner == "__builtins__" && member == "":
		return "builtins"
	case owner == "builtins" && member != "":
		return member
	case owner == "posix" || owner == "nt":
		return "os" + symbol[len(owner):]
	case symbol == "os.path.os" || symbol == "os.__dict__" || symbol == "shutil.os" || symbol == "pathlib.os":
		return "os"
	}
	return symbol
}

// pathCounts says how many of a function's first arguments are paths. A name with a leading dot is any such method.
var pathCounts = sync.OnceValue(func() map[string]int {
	counts := map[string]int{}
	for name := range strings.FieldsSeq(`open io.open io.FileIO codecs.open gzip.open bz2.open lzma.open tarfile.open
		zipfile.ZipFile shelve.open dbm.open sqlite3.connect fileinput.input linecache.getline logging.FileHandler
		glob.glob glob.iglob pathlib.Path pathlib.PosixPath shutil.rmtree shutil.chown shutil.disk_usage
		os.open os.listdir os.scandir os.walk os.fwalk os.stat os.lstat os.statvfs os.access os.chdir os.chroot os.chmod
		os.chown os.mkdir os.makedirs os.mkfifo os.mknod os.remove os.unlink os.rmdir os.removedirs os.readlink os.truncate
		os.utime os.path.exists os.path.lexists os.path.isfile os.path.isdir os.path.islink os.path.getsize os.path.getmtime
		numpy.load numpy.save numpy.savez numpy.loadtxt numpy.savetxt numpy.genfromtxt numpy.fromfile PIL.Image.open
		.read_csv .read_table .read_json .read_excel .read_parquet .read_pickle .to_csv .to_json .to_excel .to_parquet
		.to_pickle .savefig .imread .imwrite .extractall`) {
		counts[name] = 1
	}
	for name := range strings.FieldsSeq(`os.rename os.renames os.replace os.link os.symlink shutil.copy shutil.copy2
		shutil.copyfile shutil.copytree shutil.move shutil.unpack_archive`) {
		counts[name] = 2
	}
	return counts
})

func isPathKeyword(name string) bool {
	return slices.Contains([]string{
		"file", "filename", "fname", "fp", "path", "pathname", "name", "top", "src", "dst", "database", "root_dir",
		"filepath_or_buffer", "path_or_buf",
	}, name)
}

// isBuiltin knows the builtins that matter to inspection.
func isBuiltin(name string) bool {
	return slices.Contains([]string{
		"eval", "exec", "compile", "__import__", "__loader__", "__builtins__", "open", "getattr", runtime,
	}, name)
}

// isEntryPoint knows what a star import brings in from the modules that are listed as a whole.
func isEntryPoint(symbol string) bool {
	return slices.Contains([]string{
		"subprocess.run", "subprocess.call", "subprocess.check_call", "subprocess.check_output", "subprocess.Popen",
		"subprocess.getoutput", "subprocess.getstatusoutput", "ctypes.CDLL", "ctypes.PyDLL", "ctypes.cdll",
		"ctypes.pythonapi", "urllib.request.urlopen", "urllib.request.urlretrieve", "os.path",
	}, symbol)
}
