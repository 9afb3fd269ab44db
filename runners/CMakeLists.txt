add_executable(tuner-keeper process/keeper.c)
target_link_libraries(tuner-keeper PRIVATE tuner_settings)
target_compile_definitions(tuner-keeper PRIVATE _GNU_SOURCE)
# It then runs on a host with an older glibc, and needs no loader of ours.
target_link_options(tuner-keeper PRIVATE -static)
# Test programs look for the keeper beside themselves, as the real ones do.
add_custom_command(TARGET tuner-keeper POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/tests/bin
  COMMAND ${CMAKE_COMMAND} -E create_symlink ../../bin/tuner-keeper
          ${PROJECT_BINARY_DIR}/tests/bin/tuner-keeper)

tuner_part(runners_process
  SOURCES process/capture.cc process/command.cc process/file_lock.cc process/install_folders.cc
          process/output.cc
  PUBLIC common_files
  PRIVATE Boost::headers Threads::Threads)
add_dependencies(runners_process tuner-keeper)

tuner_part(runners_workspace
  SOURCES workspace/blobs.cc workspace/folders.cc workspace/snapshot.cc workspace/source.cc
          workspace/work_folder.cc workspace/workspace.cc
  PUBLIC runners_process proto_messages
  PRIVATE common_records)

tuner_part(runners_devices
  SOURCES devices/accelerators.cc devices/devices.cc devices/hardware.cc devices/host_cpu.cc
          devices/npu_smi.cc devices/nvidia_smi.cc
  PUBLIC runners_process proto_messages
  PRIVATE common_records common_tables PkgConfig::RE2)

tuner_part(runners_profiles
  SOURCES profiles/launches.cc profiles/metric_lines.cc profiles/msprof.cc
          profiles/operator_tables.cc profiles/profile_reader.cc profiles/profiler_files.cc
          profiles/samples.cc profiles/swimlane.cc
  PUBLIC runners_process proto_messages
  PRIVATE common_records common_tables nlohmann_json::nlohmann_json PkgConfig::RE2)

tuner_part(runners_trial
  SOURCES trial/judge.cc trial/step.cc trial/trial.cc trial/validate.cc
  PUBLIC runners_devices runners_profiles runners_workspace
  PRIVATE common_records common_rpc PkgConfig::RE2)

tuner_part(runners_daemon
  SOURCES daemon/runner_server.cc
  PUBLIC common_rpc proto_runner_service runners_devices
  PRIVATE common_records runners_trial)

add_executable(tuner-runner daemon/main.cc)
target_link_libraries(tuner-runner PRIVATE runners_daemon common_records CLI11::CLI11)

install(TARGETS tuner-runner DESTINATION bin)
install(TARGETS tuner-keeper DESTINATION libexec/tuner)

# The build tree has the layout of an install, so that both find the harness alike.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/tuner)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/harness ${PROJECT_BINARY_DIR}/share/tuner/harness
  SYMBOLIC)
install(DIRECTORY harness DESTINATION share/tuner PATTERN __pycache__ EXCLUDE)
