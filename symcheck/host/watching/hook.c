/* Preloaded into every process of a build. If that is a compiler, it becomes stand_in.py. */

#define _GNU_SOURCE
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#ifndef __GLIBC__
#error "only glibc passes a program's arguments to a constructor"
#endif

/* Roughly: the server decides. A cache is among them, since on a hit it starts no compiler. */
static const char *const names[] = {
    "cc", "*-cc", "*gcc*", "*[gc]++*", "*clang*", "nvcc", "*gfortran*",
    "ccache", "sccache", "distcc",
};

static int may_be_compiler(const char *path) {
  size_t index;
  for (index = 0; index < sizeof names / sizeof *names; index++)
    if (fnmatch(names[index], basename(path), 0) == 0) return 1;
  return 0;
}

__attribute__((constructor)) static void hand_over(int argc, char **argv, char **envp) {
  char *python = getenv("SYMCHECK_WATCH_PYTHON"), *script = getenv("SYMCHECK_WATCH_SCRIPT");
  char **words;
  if (!python || !script || argc < 1 || !may_be_compiler(argv[0])) return;
  words = calloc(argc + 5, sizeof *words);
  if (words) {
    words[0] = python;
    words[1] = "-IS";
    words[2] = script;
    words[3] = (char *)getauxval(AT_EXECFN);
    memcpy(words + 4, argv, argc * sizeof *argv);
    execve(python, words, envp);
  }
  perror("symcheck cannot watch this compiler call");
  _exit(127);
}
