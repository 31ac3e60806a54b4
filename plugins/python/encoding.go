package main

import (
	"fmt"
	"regexp"
	"sync"
)

// declaredEncoding matches the comment on one of the first two lines by which Python picks a source's encoding.
var declaredEncoding = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\A(?:[ \t\f]*(?:#[^\r\n]*)?[\r\n])??[ \t\f]*#[^\r\n]*?coding[:=][ \t]*([-\w.]+)`)
})

// asciiSafe matches the encodings in which every ASCII byte stands for itself.
var asciiSafe = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(?:utf[-_]?8(?:[-_].*)?|(?:us[-_])?ascii|(?:iso[-_])?latin[-_]?\d+|iso[-_]?8859[-_]\d+|(?:cp|windows[-_])125\d|koi8[-_][ru]|euc[-_]?(?:jp|kr)|gb2312)$`)
})

// unreadableEncoding says why Python would read other code from these bytes than our parser does, if it would.
func unreadableEncoding(source []byte) string {
	match := declaredEncoding().FindSubmatch(source)
	if match == nil || asciiSafe().Match(match[1]) {
		return ""
	}
	return fmt.Sprintf("it declares the encoding %.40s, and not UTF-8", match[1])
}
