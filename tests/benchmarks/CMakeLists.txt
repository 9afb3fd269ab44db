add_executable(fill_database fill_database.cc)
target_link_libraries(fill_database PRIVATE store_service)
set_target_properties(fill_database PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

add_executable(search_benchmark search_benchmark.cc)
target_link_libraries(search_benchmark PRIVATE tests_support tuner_workflows)
set_target_properties(search_benchmark PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
