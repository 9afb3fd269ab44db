# The rules' format is no part of the wire or the disk, so the runner goes without it.
set(generated ${PROJECT_BINARY_DIR}/generated)
add_custom_command(
  OUTPUT ${generated}/tuner/advice/rules.pb.cc ${generated}/tuner/advice/rules.pb.h
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out=${generated}
          ${CMAKE_CURRENT_SOURCE_DIR}/rules.proto
  DEPENDS rules.proto)
add_library(tuner_advice_rules STATIC ${generated}/tuner/advice/rules.pb.cc)
target_link_libraries(tuner_advice_rules PUBLIC proto_messages)
target_compile_options(tuner_advice_rules PRIVATE -O1)

tuner_part(tuner_advice
  SOURCES ascend_checks.cc ascend_compute.cc ascend_kernel.cc ascend_movement.cc bottlenecks.cc
          checklists.cc observed.cc rulebook.cc
  PUBLIC common_files common_values runners_profiles
  PRIVATE search_space store_service tuner_advice_rules tuner_init tuner_source
          nlohmann_json::nlohmann_json PkgConfig::RE2)
# Nothing here is hot. At -O1, g++ 12 wrongly reports unset members of std::variant.
target_compile_options(tuner_advice PRIVATE -O1 $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
