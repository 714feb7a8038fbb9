# symcheck_target(<target> [PYTHON <interpreter>])
#
# Fails the build if the target will not load, and the install if it will not load from there.
# PYTHON defaults to the interpreter that find_package(Python) found.
# Set SYMCHECK_EXECUTABLE if the symcheck program is not found by itself.

include_guard(GLOBAL)
if(CMAKE_VERSION VERSION_LESS 3.21)
  message(FATAL_ERROR "Symcheck.cmake needs CMake 3.21 or newer")
endif()
cmake_policy(VERSION 3.21)

function(symcheck_target target)
  cmake_parse_arguments(PARSE_ARGV 1 given "" PYTHON "")
  if(given_UNPARSED_ARGUMENTS OR given_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "usage: symcheck_target(<target> [PYTHON <interpreter>])")
  endif()
  if(NOT TARGET "${target}")
    message(FATAL_ERROR "symcheck_target: `${target}` is not a target")
  endif()
  get_target_property(type "${target}" TYPE)
  if(NOT type MATCHES "^(MODULE|SHARED)_LIBRARY$")
    message(FATAL_ERROR "symcheck_target: `${target}` is neither a module nor a shared library")
  endif()
  if(CMAKE_CROSSCOMPILING OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
    message(STATUS "symcheck: skipped ${target}, since this is not a native build on Linux")
    return()
  endif()

  # Not cached: an isolated build has a new environment every time.
  cmake_path(SET prefix NORMALIZE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../../../../..")
  find_program(SYMCHECK_EXECUTABLE symcheck HINTS "${prefix}/bin" NO_CACHE REQUIRED)
  set(command "${SYMCHECK_EXECUTABLE}" check --in-build)
  foreach(python IN ITEMS given_PYTHON Python_EXECUTABLE Python3_EXECUTABLE PYTHON_EXECUTABLE)
    if(${python})
      list(APPEND command --python "${${python}}")
      break()
    endif()
  endforeach()

  # The working directory decides which pyproject.toml holds the settings.
  add_custom_command(
    TARGET "${target}" POST_BUILD
    COMMAND ${command} "$<TARGET_FILE:${target}>"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    VERBATIM)

  # Installing gives the file another search path. This rule has to follow all the project's own.
  set(root "${SKBUILD_PLATLIB_DIR}")
  string(CONFIGURE [===[
    cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _symcheck_on_install
      [[@target@]] [[@command@]] [[@CMAKE_CURRENT_SOURCE_DIR@]] [[@root@]])
  ]===] deferred @ONLY)
  cmake_language(EVAL CODE "${deferred}")
endfunction()

function(_symcheck_on_install target command folder root)
  string(CONFIGURE [===[
    # Not yet what will be imported: one component, a staged copy, or a system awaiting ldconfig.
    if(NOT CMAKE_INSTALL_COMPONENT AND "$ENV{DESTDIR}" STREQUAL ""
        AND NOT CMAKE_INSTALL_PREFIX MATCHES "^(/usr(/local)?)?/?$")
      set(_symcheck_command [[@command@]])
      set(_symcheck_root [[@root@]])
      if(NOT _symcheck_root)
        cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX OUTPUT_VARIABLE _symcheck_root)
      endif()
      foreach(_symcheck_file IN LISTS CMAKE_INSTALL_MANIFEST_FILES)
        cmake_path(GET _symcheck_file FILENAME _symcheck_name)
        if(_symcheck_name STREQUAL [[$<TARGET_FILE_NAME:@target@>]])
          cmake_path(ABSOLUTE_PATH _symcheck_file NORMALIZE)
          execute_process(
            COMMAND ${_symcheck_command} --install-root "${_symcheck_root}" "${_symcheck_file}"
            WORKING_DIRECTORY [[@folder@]]
            RESULT_VARIABLE _symcheck_status)
          if(NOT _symcheck_status EQUAL 0)
            message(FATAL_ERROR "symcheck stopped the install, for the faults above in @target@")
          endif()
        endif()
      endforeach()
    endif()
  ]===] code @ONLY)
  install(CODE "${code}")
endfunction()
