cmake_minimum_required(VERSION 3.21)
project(threads LANGUAGES C)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
# scikit-build-core finds the module. For plain CMake: -DCMAKE_MODULE_PATH="$(symcheck --cmake-dir)"
include(Symcheck)

python_add_library(threads MODULE WITH_SOABI threads.c)
target_link_options(threads PRIVATE -fopenmp)  # delete this line, and symcheck stops the build
symcheck_target(threads)

install(TARGETS threads DESTINATION .)
