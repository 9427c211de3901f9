# The parts of a wheel that runs anywhere; see scripts/wheel. The library is shared here, so that
# the loader can choose among its builds for several processors.

set(bundle_folder odesmith/lib)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH $ORIGIN $ORIGIN/lib $ORIGIN/../..)
set(CMAKE_CXX_VISIBILITY_PRESET default)
target_compile_options(odesmith_options INTERFACE
  -fno-semantic-interposition -ffunction-sections -Wno-psabi)
target_link_options(odesmith_options INTERFACE -Wl,-Bsymbolic-functions)

file(CONFIGURE OUTPUT exports.map CONTENT "{ global: _ZN8odesmith*; _ZNK*8odesmith*; local: *; };")

# auditwheel sees only what is linked. So each library that is loaded on first use is reached
# through an empty one that links it.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
foreach(name ICU_LOADED SBML ZIP)
  string(TOLOWER odesmith_loads_${name} target)
  add_library(${target} MODULE ${PROJECT_BINARY_DIR}/empty.cpp)
  target_link_libraries(${target} PRIVATE -Wl,--no-as-needed ${${name}_LIBRARY})
  install(TARGETS ${target} DESTINATION ${bundle_folder})
  set(${name}_LIBRARY lib${target}.so)
endforeach()

add_library(odesmith SHARED)
target_link_options(odesmith PRIVATE -Wl,--version-script=${PROJECT_BINARY_DIR}/exports.map)
install(TARGETS odesmith DESTINATION ${bundle_folder})
foreach(build IN LISTS ODESMITH_FASTER)
  cmake_path(GET build FILENAME level)
  install(PROGRAMS ${build}/libodesmith.so DESTINATION ${bundle_folder}/glibc-hwcaps/${level})
endforeach()
