/* Runs main on a stack of its own, whose size does not depend on the host's ulimit and is not that of other threads.
   This is compiled as the program's language, and calls only names that a program is unlikely to define. */
#pragma GCC system_header

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <ucontext.h>

#ifndef SANDBOX_STACK_KB
#define SANDBOX_STACK_KB (256 * 1024)
#endif

#ifdef __cplusplus
extern "C" {
#endif

int __real_main(int, char **, char **);

#ifdef __GLIBC__
static int count, status;
static char **arguments, **variables;

static void call_main(void) { status = __real_main(count, arguments, variables); }

/* The linker asks for an executable stack if the program has GNU C's nested functions. */
static int stack_access(void) {
  const ElfW(Phdr) *headers = (const ElfW(Phdr) *)getauxval(AT_PHDR);
  unsigned long i;
  for (i = 0; i < getauxval(AT_PHNUM); i++)
    if (headers[i].p_type == PT_GNU_STACK && (headers[i].p_flags & PF_X)) return PROT_READ | PROT_WRITE | PROT_EXEC;
  return PROT_READ | PROT_WRITE;
}
#endif

int __wrap_main(int argc, char **argv, char **envp) {
#ifdef __GLIBC__ /* musl has no makecontext. */
  static ucontext_t outer, inner;
  /* The guard is large so that a frame with a large array does not reach past it. Only pages that are used take memory. */
  const size_t size = (size_t)SANDBOX_STACK_KB * 1024, guard = (size_t)256 << 20;
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK;
  char *area = (char *)mmap64(0, guard + size, PROT_NONE, flags, -1, 0);
  if (area != MAP_FAILED && mmap64(area + guard, size, stack_access(), flags | MAP_FIXED, -1, 0) != MAP_FAILED && !getcontext(&inner)) {
    count = argc, arguments = argv, variables = envp;
    inner.uc_stack.ss_sp = area + guard, inner.uc_stack.ss_size = size, inner.uc_link = &outer;
    makecontext(&inner, call_main, 0);
    if (!swapcontext(&outer, &inner)) return status;
  }
#endif
  return __real_main(argc, argv, envp);
}

#ifdef __cplusplus
}
#endif
