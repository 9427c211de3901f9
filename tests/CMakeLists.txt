find_package(GTest REQUIRED)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${unit_sources})
target_include_directories(unit_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(unit_tests PRIVATE odesmith odesmith_options fmt::fmt GTest::gtest_main)
target_compile_definitions(unit_tests PRIVATE PROJECT_ROOT="${PROJECT_SOURCE_DIR}")
# The tests spend their time in the library, so their own code need only build quickly.
target_compile_options(unit_tests PRIVATE -O0)
set_target_properties(unit_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# In shares, which run side by side.
foreach(share RANGE 3)
  add_test(NAME unit_tests_${share} COMMAND unit_tests --gtest_brief=1)
  set_tests_properties(unit_tests_${share} PROPERTIES
    ENVIRONMENT "GTEST_TOTAL_SHARDS=4;GTEST_SHARD_INDEX=${share}")
endforeach()
