cmake_minimum_required(VERSION 3.21)
project(odesmith VERSION 0.1.0 LANGUAGES CXX)

option(ODESMITH_NATIVE "Build for this machine's processor" ON)
option(ODESMITH_TESTS "Build the tests" OFF)
option(ODESMITH_PYTHON "Build the Python module; pip does this" OFF)
option(ODESMITH_BUNDLE "Build the parts of a wheel that runs anywhere; scripts/wheel does this" OFF)
option(ODESMITH_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(cmake/Dependencies.cmake)
include(cmake/CompilerOptions.cmake)

include(cmake/Embed.cmake)
include(cmake/Layers.cmake)

if(ODESMITH_BUNDLE)
  include(cmake/Bundle.cmake)
else()
  add_library(odesmith STATIC)
endif()
add_library(odesmith::odesmith ALIAS odesmith)
target_compile_features(odesmith PUBLIC cxx_std_20)
target_include_directories(odesmith PUBLIC include)
target_link_libraries(odesmith PRIVATE odesmith_options odesmith_dependencies)

# Only the inner loops gain from -O3. Where no solve spends its time, -O1 builds faster.
set(hot_options $<$<CONFIG:Release>:-O3>)
set(cold_options $<$<CONFIG:Release>:-O1>)

# Every folder sees these public headers, which hold no handles.
add_layer(base
  PUBLIC analysis_results choices curves error frame interruption options pieces results shared_library spelling text)
add_layer(numeric USES base)
add_layer(expr USES base)
add_layer(codegen USES expr)
add_layer(model USES expr numeric)
add_layer(lower USES model)
add_layer(formats COLD combine export modelica petab USES model)
add_layer(integrate USES lower codegen OPTIONS ${hot_options}
  FUSED polynomial.cpp methods/corrector.cpp methods/hermite.cpp methods/multistep.cpp
        methods/plan_on_arrays.cpp methods/radau.cpp methods/two_point_taylor.cpp
        linearised/lane_lu.cpp linearised/linear_bdf.cpp linearised/tangents.cpp
        sampled/adams_driver.cpp sampled/rows.cpp)
add_layer(simulate USES integrate)
add_layer(ensemble USES simulate)
add_layer(fit USES ensemble)
add_layer(infer USES fit)
add_layer(analyse USES ensemble OPTIONS ${cold_options})
add_layer(report USES model PUBLIC output OPTIONS ${cold_options})
add_layer(api USES formats infer analyse report
  PUBLIC analyse data export fit model petab recording simulate sweep)

# Parsing these is a third of the time of most files.
target_precompile_headers(odesmith_base PRIVATE
  <fmt/core.h> <algorithm> <array> <cmath> <complex> <filesystem> <functional> <map> <memory>
  <numeric> <optional> <ranges> <set> <span> <string> <unordered_map> <vector>)
embed_text(odesmith_ensemble ensemble/device/kernels/events.cl ensemble/device/kernels/guards.cl
  ensemble/device/kernels/member.cl ensemble/device/kernels/solve.cl ensemble/device/kernels/sort.cl)
embed_text(odesmith_analyse analyse/closed_form.py analyse/free_constants.py analyse/sympy_main.py)

set_source_files_properties(src/base/source.cpp PROPERTIES
  COMPILE_DEFINITIONS ODESMITH_LIBICU="${ICU_LOADED_LIBRARY}")
set_source_files_properties(src/formats/sbml/flatten.cpp PROPERTIES
  COMPILE_DEFINITIONS ODESMITH_LIBSBML="${SBML_LIBRARY}")
set_source_files_properties(src/formats/data/archive.cpp PROPERTIES
  COMPILE_DEFINITIONS ODESMITH_LIBZIP="${ZIP_LIBRARY}")

# The shells see the public headers and their own folders, and nothing else of src.
add_headers(tune)
add_headers(cli USES tune)

file(GLOB tune_sources CONFIGURE_DEPENDS src/tune/*.cpp)
add_library(odesmith_tune OBJECT ${tune_sources})
set_target_properties(odesmith_tune PROPERTIES UNITY_BUILD ON)
target_compile_options(odesmith_tune PRIVATE ${cold_options})
target_include_directories(odesmith_tune PRIVATE include)
target_link_libraries(odesmith_tune PRIVATE
  odesmith_tune_headers odesmith_options fmt::fmt nlohmann_json::nlohmann_json)
embed_text(odesmith_tune tune/page.html tune/page.css tune/page.js)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
add_executable(odesmith_cli ${cli_sources})
set_target_properties(odesmith_cli PROPERTIES OUTPUT_NAME odesmith)
set_target_properties(odesmith_cli PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(src/cli/options.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_options(odesmith_cli PRIVATE ${cold_options})
target_compile_definitions(odesmith_cli PRIVATE ODESMITH_VERSION="${PROJECT_VERSION}")
target_link_libraries(odesmith_cli PRIVATE
  odesmith_tune odesmith odesmith_cli_headers odesmith_options CLI11::CLI11 fmt::fmt)
# Loading the shared forms of these two takes a tenth of a small command's time.
foreach(name yaml-cpp pugixml)
  find_library(static_${name} lib${name}.a)
  if(static_${name} AND NOT ODESMITH_BUNDLE)
    target_link_libraries(odesmith_cli PRIVATE ${static_${name}})
  endif()
endforeach()

# Only `tune` loads the web server, since its library would slow every start.
add_library(odesmith_http MODULE src/cli/http/server.cpp)
target_compile_options(odesmith_http PRIVATE ${cold_options})
target_link_libraries(odesmith_http PRIVATE
  odesmith_cli_headers odesmith_options ${httplib_library} Threads::Threads)
add_dependencies(odesmith_cli odesmith_http)
set_property(SOURCE src/cli/tune.cpp APPEND PROPERTY COMPILE_DEFINITIONS
  ODESMITH_HTTP_MODULE="$<TARGET_FILE_NAME:odesmith_http>")

foreach(driver compile_driver defaults_driver fitting_driver measured_driver)
  add_executable(${driver} EXCLUDE_FROM_ALL bench/${driver}.cpp)
  target_include_directories(${driver} PRIVATE src)
  target_link_libraries(${driver} PRIVATE odesmith odesmith_options fmt::fmt)
endforeach()

if(ODESMITH_PYTHON)
  add_subdirectory(python)
elseif(NOT ODESMITH_BUNDLE)
  include(cmake/Install.cmake)
endif()

if(ODESMITH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
