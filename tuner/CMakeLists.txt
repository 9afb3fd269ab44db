tuner_part(tuner_source
  SOURCES source/diff.cc source/edits.cc source/exclusions.cc source/patches.cc
          source/source_tree.cc
  PUBLIC common_files common_values
  PRIVATE runners_process search_expression store_database PkgConfig::RE2)

tuner_part(tuner_study
  SOURCES study/case_plan.cc study/cases_file.cc study/revision.cc study/settings.cc
          study/stored_study.cc study/study.cc study/study_file.cc
  PUBLIC tuner_source search_models
  PRIVATE common_records common_tables runners_profiles search_strategies
          nlohmann_json::nlohmann_json
          PkgConfig::RE2)

tuner_part(tuner_stored_source SOURCES source/stored_source.cc PUBLIC store_service tuner_study)

tuner_part(tuner_loop SOURCES loop/event_loop.cc PRIVATE Boost::headers Threads::Threads)

tuner_part(tuner_fleet
  SOURCES fleet/fleet.cc fleet/keys.cc fleet/runner_client.cc fleet/runners.cc fleet/slurm.cc
  PUBLIC tuner_loop tuner_study runners_daemon
  PRIVATE common_rpc proto_runner_service PkgConfig::RE2)

tuner_part(tuner_scheduler
  SOURCES scheduler/case_search.cc scheduler/case_ledger.cc scheduler/recorder.cc
          scheduler/device_speeds.cc scheduler/device_watch.cc scheduler/scheduler.cc scheduler/warm_start.cc
  PUBLIC tuner_fleet tuner_stored_source search_selection search_strategies)

tuner_part(tuner_answers
  SOURCES answers/best.cc answers/catalogue.cc answers/exact.cc answers/inferred.cc
          answers/portfolio.cc answers/recheck.cc
  PUBLIC search_inference search_selection store_service tuner_study)

tuner_part(tuner_export
  SOURCES export/constraint_code.cc export/cpp_header.cc export/language.cc export/python_module.cc
          export/table.cc
  PUBLIC tuner_answers
  PRIVATE runners_process)
target_compile_options(tuner_export PRIVATE -O1)

tuner_part(tuner_apply SOURCES apply/application.cc PUBLIC common_records tuner_stored_source)

tuner_part(tuner_init
  SOURCES init/acl_hooks.cc init/block_constants.cc init/catlass.cc init/cpp_source.cc
          init/draft.cc init/python.cc init/scaffold.cc init/torch_extension.cc
  PUBLIC common_files
  PRIVATE runners_process search_expression tuner_source nlohmann_json::nlohmann_json
          PkgConfig::RE2)
# Nothing here is hot, and the templates' library is slow to optimise.
target_compile_options(tuner_init PRIVATE -O1)

tuner_part(tuner_replay
  SOURCES replay/recording.cc replay/replay.cc
  PUBLIC common_files search_strategies
  PRIVATE tuner_import_files Threads::Threads)

# Apart from the rest of importing, since replay reads Kernel Tuner's caches too.
tuner_part(tuner_import_files
  SOURCES import/json_results.cc import/results.cc
  PUBLIC common_files search_space
  PRIVATE absl::time common_records nlohmann_json::nlohmann_json ZLIB::ZLIB)

tuner_part(tuner_import
  SOURCES import/cells.cc import/columns.cc import/fit.cc import/importer.cc import/naming.cc
          import/stored.cc import/table_results.cc
  PUBLIC common_values
  PRIVATE common_records common_tables store_service tuner_import_files tuner_study PkgConfig::RE2)

tuner_part(tuner_export_t4
  SOURCES export/t4.cc
  PUBLIC common_records
  PRIVATE absl::time nlohmann_json::nlohmann_json)
target_compile_options(tuner_import PRIVATE -O1)
target_compile_options(tuner_export_t4 PRIVATE -O1)

# The build tree has the layout of an install, so that both find the reader of Python alike.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/tuner)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/python ${PROJECT_BINARY_DIR}/share/tuner/python SYMBOLIC)
install(DIRECTORY python DESTINATION share/tuner PATTERN __pycache__ EXCLUDE)

tuner_part(tuner_serve
  SOURCES serve/database_server.cc
  PUBLIC common_rpc store_service
  PRIVATE proto_answers_service tuner_answers)

add_subdirectory(advice)
add_subdirectory(report)
add_subdirectory(cli)
