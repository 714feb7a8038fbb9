project('threads', 'c')

python = import('python').find_installation(pure: false)

threads = python.extension_module(
  'threads',
  'threads.c',
  link_args: ['-fopenmp'],  # delete this line, and symcheck stops the build
  install: true,
)

if host_machine.system() == 'linux' and not meson.is_cross_build()
  custom_target(
    input: threads,
    output: 'threads.symcheck',
    command: [find_program('symcheck'), '--in-build', '--python', python, '@INPUT@'],
    build_always_stale: true,
    build_by_default: true,
  )
endif
