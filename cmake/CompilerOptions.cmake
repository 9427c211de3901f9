include(CheckCXXCompilerFlag)
include(CheckLinkerFlag)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # The first lets a wheel's build share the cache; without the second, ccache keeps nothing that
  # uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER
    env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()

set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

add_library(odesmith_options INTERFACE)
# The compiler may not fuse or reorder arithmetic: the tape must round as the machine code does.
target_compile_options(odesmith_options INTERFACE
  -ffp-contract=off -fno-math-errno -fno-trapping-math
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>
  $<$<BOOL:${ODESMITH_WERROR}>:-Werror>)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
  target_compile_options(odesmith_options INTERFACE -fpch-preprocess)
endif()

check_cxx_compiler_flag(-march=native has_march_native)
if(ODESMITH_NATIVE AND NOT ODESMITH_BUNDLE AND has_march_native)
  target_compile_options(odesmith_options INTERFACE -march=native)
endif()

check_linker_flag(CXX "-Wl,--as-needed,--gc-sections" has_gnu_linker)
if(has_gnu_linker)
  target_link_options(odesmith_options INTERFACE "-Wl,--as-needed,--gc-sections")
endif()
check_linker_flag(CXX -fuse-ld=gold has_gold)
if(has_gold)
  target_link_options(odesmith_options INTERFACE -fuse-ld=gold)
endif()
