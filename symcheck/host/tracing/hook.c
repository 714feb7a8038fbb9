/* Preloaded into every process of a traced program. Records what it opens, and what it starts.

   The trace is a file of fixed size that all processes map. So the program has no descriptor of
   ours, and the trace survives chroot, setuid and a crash. reading.py describes the records. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#if !defined __x86_64__ && !defined __aarch64__
#error "dlopen cannot be wrapped on this processor"
#endif

#define VARIABLE "SYMCHECK_TRACE"
#define PER_THREAD static __thread __attribute__((tls_model("initial-exec")))
#define WRAPPED(X) \
  X(dlopen) X(dlerror) X(execve) X(execvpe) X(fexecve) X(posix_spawn) X(posix_spawnp) \
  X(system) X(popen) X(dlclose)
#define DECLARE(name) static __typeof__(name) *real_##name;
#define FIND(name) real_##name = dlsym(RTLD_NEXT, #name);
/* Another library's constructor may call a wrapper before ours has run. */
#define REAL(name) (real_##name ? real_##name : (__typeof__(name) *)dlsym(RTLD_NEXT, #name))
WRAPPED(DECLARE)

extern const char *gnu_get_libc_version(void) __attribute__((weak));

static char *trace; /* It starts with the number of bytes in use. */
static uint64_t capacity, process;
static char trace_path[4096];
static const char *own_path = "";
PER_THREAD uint64_t last_open;
PER_THREAD const char *last_name; /* until the outcome of that load is recorded */

/* Append a record, and return its offset, or 0 if the trace is full. */
static uint64_t record(char kind, uint64_t parent, int number, const char *first, const char *last) {
  const char *format = "%c %lu %d %zu %s%s";
  uint64_t size = 1 + snprintf(NULL, 0, format, kind, parent, number, strlen(first), first, last);
  uint64_t offset = __atomic_fetch_add((uint64_t *)trace, size, __ATOMIC_RELAXED);
  if (offset + size > capacity) return 0;
  snprintf(trace + offset, size, format, kind, parent, number, strlen(first), first, last);
  return offset;
}

__attribute__((constructor)) static void start(void) {
  const char *path = getenv(VARIABLE);
  int saved = errno, file = path ? open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW) : -1;
  Dl_info own;
  WRAPPED(FIND)
  if (file >= 0) {
    /* The lock lasts as long as the mapping, which shows symcheck that the process is alive. */
    flock(file, LOCK_SH | LOCK_NB);
    capacity = lseek(file, 0, SEEK_END);
    trace = mmap(NULL, capacity, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    trace = trace == MAP_FAILED ? NULL : trace;
    close(file);
  }
  if (trace && !gnu_get_libc_version) { /* musl words its errors in another way */
    record('X', 0, 0, program_invocation_name, "");
    trace = NULL;
  } else if (trace) {
    snprintf(trace_path, sizeof trace_path, "%s", path);
    if (dladdr(&trace, &own)) own_path = own.dli_fname;
    process = record('P', 0, 0, program_invocation_name, "");
  }
  errno = saved;
}

static int has_name(struct dl_phdr_info *object, size_t size, void *name) {
  return !strcmp(object->dlpi_name, name) || !strcmp(basename(object->dlpi_name), name);
}

static int is_blamed_in(struct dl_phdr_info *object, size_t size, void *message) {
  const char *name = *object->dlpi_name ? object->dlpi_name : program_invocation_name;
  size_t length = strlen(name);
  return !strncmp(message, name, length) && !strncmp(message + length, ": undefined symbol", 18);
}

/* The file that a failed load blames is gone again. The one that a failed dlsym blames is not. */
static void record_outcome(char *message) {
  int saved = errno;
  if (message && dl_iterate_phdr(is_blamed_in, message))
    record('L', last_open, 0, message, "");
  else if (last_name && !dl_iterate_phdr(has_name, (void *)last_name))
    record('F', last_open, 0, message ? message : "", "");
  last_name = NULL;
  errno = saved;
}

/* Python does not ask why an init function is missing, and much C code does not ask at all.
   This runs only where the loader is about to clear its error anyway. */
__attribute__((destructor)) static void record_unread_outcome(void) {
  if (last_open) record_outcome(real_dlerror());
}

__attribute__((noinline)) static void record_open(const char *name, int flags, void *from) {
  int saved = errno;
  Dl_info caller;
  record_unread_outcome();
  if (!dladdr(from, &caller)) caller.dli_fname = "";
  last_open = record(strchr(name, '/') && !access(name, F_OK) ? 'E' : 'O', process, flags,
                     caller.dli_fname, name);
  last_name = trace + last_open + strlen(trace + last_open) - strlen(name);
  errno = saved;
}

/* This must end in a tail call: the loader takes the search path from the return address. */
void *dlopen(const char *name, int flags) {
  if (trace && name && *name) record_open(name, flags, __builtin_return_address(0));
  return REAL(dlopen)(name, flags);
}

char *dlerror(void) {
  char *message = REAL(dlerror)();
  if (last_open && message) record_outcome(message);
  return message;
}

int dlclose(void *handle) {
  record_unread_outcome();
  return REAL(dlclose)(handle);
}

static int has_variable(char *const *variables, const char *start, const char *part) {
  for (; variables && *variables; variables++)
    if (!strncmp(*variables, start, strlen(start)) && strstr(*variables, part)) return 1;
  return 0;
}

/* Record a program that is about to start, and whether it will be able to write to the trace. */
static void record_start(const char *path, char *const *variables) {
  if (!trace || (strchr(path, '/') && access(path, X_OK))) return;
  record('X', 0,
         has_variable(variables, "LD_PRELOAD=", own_path) &&
             has_variable(variables, VARIABLE "=", trace_path) && !access(trace_path, W_OK),
         path, "");
}

static size_t length_of(char *const *list) {
  size_t length = 0;
  while (list && list[length]) length++;
  return length;
}

static size_t preload_size(char *const *variables) {
  for (; variables && *variables; variables++)
    if (!strncmp(*variables, "LD_PRELOAD=", 11)) return strlen(*variables) + 1;
  return 1;
}

/* After setuid or chroot this library may be out of reach, and the next loader would complain on
   the program's standard error. Then copy the variables to `copy`, without it in LD_PRELOAD. */
static char *const *usable(char *const *variables, char **copy, char *preload) {
  size_t index, size = strlen(own_path);
  char *own;
  if (!size || !variables || !access(own_path, R_OK)) return variables;
  for (index = 0; (copy[index] = variables[index]); index++)
    if (!*preload && !strncmp(copy[index], "LD_PRELOAD=", 11)) {
      copy[index] = strcpy(preload, copy[index]);
      if ((own = strstr(preload, own_path))) memmove(own, own + size, strlen(own + size) + 1);
    }
  return copy;
}

/* The copies are on the stack, since this may run between vfork and exec. */
#define START(path, call) \
  char *copy[length_of(variables) + 1], preload[preload_size(variables)]; \
  *preload = 0; \
  record_start(path, variables); \
  variables = usable(variables, copy, preload); \
  return call

int execve(const char *path, char *const argv[], char *const variables[]) {
  START(path, REAL(execve)(path, argv, variables));
}

int execvpe(const char *path, char *const argv[], char *const variables[]) {
  START(path, REAL(execvpe)(path, argv, variables));
}

int fexecve(int file, char *const argv[], char *const variables[]) {
  START(argv[0] ? basename(argv[0]) : "", REAL(fexecve)(file, argv, variables));
}

#define SPAWN(name) \
  int name(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions, \
           const posix_spawnattr_t *attributes, char *const argv[], char *const variables[]) { \
    START(path, REAL(name)(child, path, actions, attributes, argv, variables)); \
  }
SPAWN(posix_spawn)
SPAWN(posix_spawnp)

/* libc's own versions of these would not call the wrappers above. */
int execv(const char *path, char *const argv[]) { return execve(path, argv, environ); }
int execvp(const char *path, char *const argv[]) { return execvpe(path, argv, environ); }

#define LISTED(name, target, variables) \
  int name(const char *path, const char *first, ...) { \
    size_t count = 1, index; \
    va_list words; \
    va_start(words, first); \
    while (va_arg(words, char *)) count++; \
    va_end(words); \
    char *argv[count + 1]; \
    va_start(words, first); \
    argv[0] = (char *)first; \
    for (index = 1; index <= count; index++) argv[index] = va_arg(words, char *); \
    return target(path, argv, variables); \
  }
LISTED(execl, execve, environ)
LISTED(execlp, execvpe, environ)
LISTED(execle, execve, va_arg(words, char **))

int system(const char *command) {
  record_start("/bin/sh", environ);
  return REAL(system)(command);
}

FILE *popen(const char *command, const char *mode) {
  record_start("/bin/sh", environ);
  return REAL(popen)(command, mode);
}
