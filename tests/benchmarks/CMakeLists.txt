add_executable(fill_database fill_database.cc)
target_link_libraries(fill_database PRIVATE store_service)
set_target_properties(fill_database PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
