# The four floors of docs/architecture.md, from the bottom.
tuner_part(source
  PUBLIC common_process common_records common_tables search_expression nlohmann_json::nlohmann_json
         PkgConfig::RE2)
tuner_part(scan PUBLIC tuner_source)
tuner_part(study PUBLIC tuner_source runners_profiles search_strategies store_service
  PRIVATE utf8cpp)
tuner_part(fleet PUBLIC tuner_study runners_daemon PRIVATE Boost::headers Threads::Threads)

# The rules' format is no part of the wire or the disk, so the runner goes without it.
set(rules ${PROJECT_BINARY_DIR}/generated/tuner/advice/rules.pb)
add_custom_command(
  OUTPUT ${rules}.cc ${rules}.h
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out=${PROJECT_BINARY_DIR}/generated
          ${CMAKE_CURRENT_SOURCE_DIR}/advice/rules.proto
  DEPENDS advice/rules.proto)
add_library(tuner_advice_rules STATIC ${rules}.cc)
target_link_libraries(tuner_advice_rules PUBLIC proto_messages)

tuner_part(scheduler PUBLIC tuner_fleet search_confirmation)
tuner_part(rounds PUBLIC tuner_scheduler)
tuner_part(catalogue PUBLIC tuner_study search_confirmation search_shapes)
tuner_part(formats/import PUBLIC tuner_study search_replay PRIVATE runners_devices absl::time ZLIB::ZLIB)
tuner_part(formats/export PUBLIC tuner_catalogue PRIVATE absl::time)
tuner_part(init PUBLIC tuner_scan tuner_study)
tuner_part(advice PUBLIC tuner_scan tuner_study PRIVATE tuner_advice_rules)
tuner_part(report PUBLIC tuner_advice tuner_catalogue PRIVATE absl::time)

tuner_part(workflows
  PUBLIC tuner_formats_export tuner_formats_import tuner_init tuner_report tuner_rounds)
tuner_part(serve PUBLIC tuner_workflows PRIVATE PkgConfig::HTTPLIB)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cc)
add_executable(tuner_program ${cli_sources})
target_link_libraries(tuner_program PRIVATE tuner_serve CLI11::CLI11)
set_target_properties(tuner_program PROPERTIES OUTPUT_NAME tuner)
install(TARGETS tuner_program)

tuner_optimise(-Og tuner_advice tuner_advice_rules tuner_fleet tuner_formats_export
  tuner_formats_import tuner_init tuner_program tuner_report tuner_rounds tuner_scan tuner_serve
  tuner_workflows)
tuner_optimise(-O1 tuner_catalogue tuner_scheduler tuner_source tuner_study)
