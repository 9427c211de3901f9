find_package(Python 3.10 COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(NOT Python_FOUND)
  message(FATAL_ERROR "odesmith needs the headers of Python 3.10 or later. On Debian or Ubuntu, run\n"
    "  sudo apt-get install python3-dev")
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind REQUIRED CONFIG)

file(GLOB module_sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS ${module_sources})
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_definitions(_core PRIVATE ODESMITH_VERSION="${PROJECT_VERSION}")
target_link_libraries(_core PRIVATE odesmith odesmith_options fmt::fmt)
if(has_gnu_linker)
  # Our asmjit stays hidden, so that another one, such as PyTorch's, can be loaded beside it.
  target_link_options(_core PRIVATE -Wl,--exclude-libs,ALL)
endif()

install(TARGETS _core DESTINATION odesmith)
if(ODESMITH_BUNDLE)
  install(TARGETS odesmith_cli odesmith_http DESTINATION ${bundle_folder})
  install(PROGRAMS command DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME odesmith)
elseif(SKBUILD)
  install(TARGETS odesmith_cli odesmith_http DESTINATION ${SKBUILD_SCRIPTS_DIR})
endif()
