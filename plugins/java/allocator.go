package main

// extern void ts_set_allocator(void *, void *, void *, void *);
import "C"

// The binding routes every allocation of the parser back through Go, which makes parsing several times slower.
func init() { C.ts_set_allocator(nil, nil, nil, nil) }
