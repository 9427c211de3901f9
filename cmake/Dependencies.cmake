# Notes the Debian `package` unless `found` holds, so that one message can list all that is missing.
macro(require found package)
  if(NOT ${found})
    list(APPEND missing_packages ${package})
  endif()
endmacro()

macro(require_package name package)
  find_package(${name} QUIET CONFIG)
  require(${name}_FOUND ${package})
endmacro()

# Debian describes cpp-httplib for pkg-config, and most others for CMake.
find_package(httplib QUIET CONFIG)
set(httplib_library httplib::httplib)
if(NOT httplib_FOUND)
  find_package(PkgConfig QUIET)
  require(PKG_CONFIG_FOUND pkgconf)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(httplib QUIET IMPORTED_TARGET cpp-httplib)
  endif()
  require(httplib_FOUND libcpp-httplib-dev)
  set(httplib_library PkgConfig::httplib)
endif()

require_package(asmjit libasmjit-dev)
require_package(Boost libboost-dev)
require_package(CLI11 libcli11-dev)
require_package(Eigen3 libeigen3-dev)
require_package(fmt libfmt-dev)
require_package(nlohmann_json nlohmann-json3-dev)
require_package(pugixml libpugixml-dev)
require_package(yaml-cpp libyaml-cpp-dev)
find_package(Threads REQUIRED)
# Its target has had a namespace only since 0.8.
set(yaml_library $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)
find_path(FAST_FLOAT_INCLUDE_DIR fast_float/fast_float.h)
require(FAST_FLOAT_INCLUDE_DIR libfast-float-dev)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h)
require(RANDOM123_INCLUDE_DIR librandom123-dev)
find_path(KLU_INCLUDE_DIR klu.h PATH_SUFFIXES suitesparse)
find_library(KLU_LIBRARY klu)
require("KLU_INCLUDE_DIR;OR;NOT;KLU_LIBRARY" libsuitesparse-dev)

# These four are not linked. Each is loaded on first use.
find_path(SBML_INCLUDE_DIR sbml/SBMLTypes.h)
find_library(SBML_LIBRARY NAMES libsbml.so.5 sbml)
require("SBML_INCLUDE_DIR;OR;NOT;SBML_LIBRARY" libsbml5-dev)
find_path(ZIP_INCLUDE_DIR zip.h)
find_library(ZIP_LIBRARY NAMES libzip.so.5 libzip.so.4 zip)
require("ZIP_INCLUDE_DIR;OR;NOT;ZIP_LIBRARY" libzip-dev)
find_path(OPENCL_INCLUDE_DIR CL/cl.h)
require(OPENCL_INCLUDE_DIR opencl-c-headers)
find_package(ICU QUIET COMPONENTS uc)
require(ICU_FOUND libicu-dev)

if(missing_packages)
  list(JOIN missing_packages " " names)
  message(FATAL_ERROR "odesmith needs libraries that are missing. On Debian or Ubuntu, run\n"
    "  sudo apt-get install ${names}\n"
    "Elsewhere, install the same libraries with their headers.")
endif()

string(REGEX MATCH "^[0-9]+" icu_major ${ICU_VERSION})
find_library(ICU_LOADED_LIBRARY NAMES libicuuc.so.${icu_major} icuuc REQUIRED)

add_library(odesmith_dependencies INTERFACE)
target_include_directories(odesmith_dependencies SYSTEM INTERFACE
  ${FAST_FLOAT_INCLUDE_DIR} ${KLU_INCLUDE_DIR} ${RANDOM123_INCLUDE_DIR} ${SBML_INCLUDE_DIR}
  ${ZIP_INCLUDE_DIR} ${ICU_INCLUDE_DIR} ${OPENCL_INCLUDE_DIR})
set(linked_libraries asmjit::asmjit ${KLU_LIBRARY} fmt::fmt Threads::Threads
  ${yaml_library} pugixml::pugixml ${CMAKE_DL_LIBS})
target_link_libraries(odesmith_dependencies INTERFACE
  ${linked_libraries} Boost::headers Eigen3::Eigen nlohmann_json::nlohmann_json)
