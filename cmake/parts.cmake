# tuner_part(<folder>_<part> SOURCES ... [PUBLIC ...] [PRIVATE ...]): one subfolder as a library.
function(tuner_part name)
  cmake_parse_arguments(PART "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(${name} STATIC ${PART_SOURCES})
  target_link_libraries(${name} PUBLIC tuner_settings ${PART_PUBLIC} PRIVATE ${PART_PRIVATE})
endfunction()

# tuner_test(<name> SOURCES ... LIBRARIES ...): a GoogleTest program that CTest runs as one test.
function(tuner_test name)
  cmake_parse_arguments(TEST "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${TEST_SOURCES})
  target_link_libraries(${name} PRIVATE tests_support GTest::gmock_main ${TEST_LIBRARIES})
  # Optimising the test bodies doubles their build time and saves nothing.
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()
