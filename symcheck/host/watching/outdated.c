/* Preloaded under `--fix`. Shows make and ninja an old time for the files that outdated.py marks. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const tools[] = {"make", "gmake", "ninja", "ninja-build", "samu"};
static char folder[4096]; /* empty in any other program */

__attribute__((constructor)) static void start(void) {
  const char *given = getenv("SYMCHECK_WATCH_FOLDER");
  size_t index;
  for (index = 0; given && index < sizeof tools / sizeof *tools; index++)
    if (!strcmp(program_invocation_short_name, tools[index]))
      snprintf(folder, sizeof folder, "%s", given);
}

static void adjust(unsigned long long inode, struct timespec *time) {
  char mark[4200], seen[4200];
  int saved = errno;
  const char *format = "%s/%s-%llu-%lld%09ld";
  snprintf(mark, sizeof mark, format, folder, "watched", inode, (long long)time->tv_sec, time->tv_nsec);
  snprintf(seen, sizeof seen, format, folder, "seen", inode, (long long)time->tv_sec, time->tv_nsec);
  rename(mark, seen);
  snprintf(mark, sizeof mark, format, folder, "outdated", inode, (long long)time->tv_sec, time->tv_nsec);
  if (!access(mark, F_OK)) *time = (struct timespec){1, 0}; /* zero means `missing` to ninja */
  errno = saved;
}

/* Programs that were built before glibc 2.33 call __xstat, which dlsym finds only in such a glibc. */
#define WRAP(name, old_name) \
  static int call_##name(int version, const char *path, struct name *status) { \
    static int (*plain)(const char *, struct name *), (*old)(int, const char *, struct name *); \
    int result; \
    if (!plain && !old && !(plain = dlsym(RTLD_NEXT, #name))) old = dlsym(RTLD_NEXT, #old_name); \
    result = plain ? plain(path, status) : old(version, path, status); \
    if (!result && *folder) adjust(status->st_ino, &status->st_mtim); \
    return result; \
  } \
  int new_##name(const char *, struct name *) __asm__(#name); \
  int new_##name(const char *path, struct name *status) { return call_##name(0, path, status); } \
  int old_##name(int, const char *, struct name *) __asm__(#old_name); \
  int old_##name(int version, const char *path, struct name *status) { \
    return call_##name(version, path, status); \
  }
WRAP(stat, __xstat)
WRAP(stat64, __xstat64)
