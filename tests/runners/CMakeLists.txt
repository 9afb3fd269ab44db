tuner_test(runners_test
  SOURCES daemon_test.cc process_test.cc runner_fixture.cc trial_test.cc workspace_test.cc
  LIBRARIES runners_daemon runners_trial common_records)
add_dependencies(runners_test tuner-runner)
target_compile_definitions(runners_test PRIVATE TUNER_RUNNER="$<TARGET_FILE:tuner-runner>")
set_source_files_properties(runner_fixture.cc PROPERTIES
  COMPILE_DEFINITIONS TUNER_NO_DEVICES="${PROJECT_SOURCE_DIR}/tests/stand_ins/no_devices")
