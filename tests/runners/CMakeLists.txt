tuner_test(runners_daemon runners_trial)
add_dependencies(runners_test tuner-runner)
target_compile_definitions(runners_test PRIVATE TUNER_RUNNER="$<TARGET_FILE:tuner-runner>"
  TUNER_NO_DEVICES="${PROJECT_SOURCE_DIR}/tests/stand_ins/no_devices")
