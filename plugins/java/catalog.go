package main

import (
	"strings"
	"sync"

	"sandbox/core/sdk"
)

// Most of the JDK outside java.* can load classes by name, so there all is listed but what is known to be harmless.
var catalog = sdk.Catalog{
	sdk.OS:      `java.lang.ProcessHandle java.lang.management`,
	sdk.Process: `java.lang.ProcessBuilder java.awt.Desktop`,
	sdk.Native:  `java.lang.System.load java.lang.System.loadLibrary java.lang.foreign jdk.incubator.foreign sun.misc.Unsafe`,
	sdk.Eval: `java.lang.reflect java.lang.invoke java.lang.instrument java.lang.constant java.lang.ClassLoader java.lang.ModuleLayer
		java.lang.Class.forName java.net.URLClassLoader java.security.SecureClassLoader java.security.Provider java.security.Security
		java.util.ServiceLoader java.util.spi.ToolProvider java.io.ObjectInputStream java.beans java.util.logging.LogManager
		java.lang.invoke.MethodHandles java.lang.invoke.MethodHandle java.lang.reflect.Method java.lang.reflect.Proxy
		javax jdk sun com.sun`,
	sdk.Network: `java.net.Socket java.net.ServerSocket java.net.DatagramSocket java.net.MulticastSocket java.net.URL java.net.URLConnection
		java.net.HttpURLConnection java.net.InetAddress java.net.Inet4Address java.net.Inet6Address java.net.InetSocketAddress java.net.http
		java.nio.channels.SocketChannel java.nio.channels.ServerSocketChannel java.nio.channels.DatagramChannel java.nio.channels.spi
		java.nio.channels.AsynchronousSocketChannel java.nio.channels.AsynchronousServerSocketChannel java.util.logging.SocketHandler
		java.rmi java.sql.DriverManager javax.net javax.net.SocketFactory javax.net.ssl.SSLSocketFactory com.sun.net jdk.net`,
	"": `java.lang.reflect.Array java.lang.reflect.InvocationTargetException javax.crypto javax.imageio javax.annotation`,
}

var capabilityOf = sync.OnceValue(catalog.Index)

// bySimpleName has the listed classes, each under the name that an import of its package gives it.
var bySimpleName = sync.OnceValue(func() map[string]string {
	classes := map[string]string{}
	for _, listed := range catalog {
		for symbol := range strings.FieldsSeq(listed) {
			parts := strings.Split(symbol, ".")
			for i, part := range parts {
				if part[0] < 'a' {
					classes[part] = strings.Join(parts[:i+1], ".")
					break
				}
			}
		}
	}
	return classes
})

// method is one that is known by its name alone, since inspection does not know the types of expressions.
type method struct {
	capability, symbol string
	// common is true for a name that programs give to their own methods too. It counts only in a file that names the class.
	common bool
}

var methods = sync.OnceValue(func() map[string]method {
	found := map[string]method{}
	for _, group := range []struct {
		capability, class, names string
		common                   bool
	}{
		{sdk.Process, "java.lang.Runtime", "exec", false},
		{sdk.Native, "java.lang.Runtime", "loadLibrary", false},
		{sdk.Native, "java.lang.Runtime", "load", true},
		{sdk.Eval, "java.lang.Class", `forName getMethod getMethods getDeclaredMethod getDeclaredMethods getConstructor getConstructors
			getDeclaredConstructor getDeclaredConstructors getDeclaredField getDeclaredFields getRecordComponents getEnclosingMethod
			getEnclosingConstructor getClassLoader getProtectionDomain`, false},
		{sdk.Eval, "java.lang.Class", "newInstance getField getFields", true},
		{sdk.Eval, "java.lang.ClassLoader", "loadClass defineClass getContextClassLoader", false},
		{sdk.Network, "java.net.URI", "toURL", false},
		{sdk.Network, "java.nio.channels.spi.SelectorProvider", "openSocketChannel openServerSocketChannel openDatagramChannel", false},
	} {
		for name := range strings.FieldsSeq(group.names) {
			found[name] = method{group.capability, group.class + "." + name, group.common}
		}
	}
	return found
})

// hintsOfClass are the names by which a file can come by an object of a class that has listed methods.
var hintsOfClass = map[string][]string{
	"java.lang.Runtime": {"Runtime", "getRuntime", "System variable"},
	"java.lang.Class":   {"Class", "getClass", "class_literal"},
}

// pathTakers are the constructors and methods whose first argument is a path.
var pathTakers = strings.Fields(`File FileReader FileWriter FileInputStream FileOutputStream RandomAccessFile PrintWriter PrintStream
	ZipFile JarFile Path.of Paths.get`)
