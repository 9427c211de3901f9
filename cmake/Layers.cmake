# Each folder of src is a target. It finds the headers of only those folders that it uses, so an
# include that points up fails the build.

# The headers of `folder`, for whoever links odesmith_FOLDER_headers. PUBLIC names the headers of
# include/odesmith that this folder and those above it may include.
function(add_headers folder)
  cmake_parse_arguments(PARSE_ARGV 1 the "" "" "USES;PUBLIC")
  set(view ${PROJECT_BINARY_DIR}/layers/${folder})
  file(REMOVE_RECURSE ${view}/odesmith)
  file(MAKE_DIRECTORY ${view}/odesmith)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${folder} ${view}/${folder} SYMBOLIC)
  foreach(header IN LISTS the_PUBLIC)
    set(path odesmith/${header}.hpp)
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include/${path} ${view}/${path} SYMBOLIC)
  endforeach()
  add_library(odesmith_${folder}_headers INTERFACE)
  target_include_directories(odesmith_${folder}_headers INTERFACE ${view})
  foreach(used IN LISTS the_USES)
    target_link_libraries(odesmith_${folder}_headers INTERFACE odesmith_${used}_headers)
  endforeach()
endfunction()

# Objects of the library that see the headers of `folder`.
function(add_objects target folder)
  cmake_parse_arguments(PARSE_ARGV 2 the "" "" "SOURCES;OPTIONS")
  add_library(${target} OBJECT ${the_SOURCES})
  target_link_libraries(${target} PRIVATE
    odesmith_${folder}_headers odesmith_options odesmith_dependencies)
  target_compile_options(${target} PRIVATE ${the_OPTIONS})
  if(NOT folder STREQUAL base)
    target_precompile_headers(${target} REUSE_FROM odesmith_base)
  endif()
  # The sources of one directory build in half the time as one unit.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS the_SOURCES)
    cmake_path(GET source PARENT_PATH directory)
    string(MAKE_C_IDENTIFIER ${directory} group)
    set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${group})
  endforeach()
  target_sources(odesmith PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

# The target odesmith_FOLDER. FUSED names files, within the folder, whose arithmetic has no twin on
# the tape. The compiler may fuse their products and sums, and does so in every kind of build.
# COLD names subfolders in which no solve spends its time.
function(add_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 the "" "" "USES;PUBLIC;OPTIONS;FUSED;COLD")
  add_headers(${folder} USES ${the_USES} PUBLIC ${the_PUBLIC})
  file(GLOB_RECURSE sources RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS src/${folder}/*.cpp)
  foreach(subfolder IN LISTS the_COLD)
    set(cold ${sources})
    list(FILTER cold INCLUDE REGEX "^src/${folder}/${subfolder}/")
    list(REMOVE_ITEM sources ${cold})
    add_objects(odesmith_${subfolder} ${folder} SOURCES ${cold} OPTIONS ${cold_options})
  endforeach()
  if(the_FUSED)
    list(TRANSFORM the_FUSED PREPEND src/${folder}/)
    list(REMOVE_ITEM sources ${the_FUSED})
    add_objects(odesmith_${folder}_fused ${folder} SOURCES ${the_FUSED}
      OPTIONS -ffp-contract=fast -Wno-psabi $<$<CONFIG:Release>:-O3> $<$<CONFIG:Sanitize>:-O2>)
    # GCC 12 crashes at -O2 on a header that was precompiled at -Og.
    if(CMAKE_BUILD_TYPE STREQUAL Sanitize)
      set_target_properties(odesmith_${folder}_fused PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
    endif()
  endif()
  add_objects(odesmith_${folder} ${folder} SOURCES ${sources} OPTIONS ${the_OPTIONS})
endfunction()
