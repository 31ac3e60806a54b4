// Package janitor removes what boxes leave in the file system when their host is killed and can't do it.
package janitor
