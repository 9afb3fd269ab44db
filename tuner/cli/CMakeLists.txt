add_executable(tuner_program
  advice_flags.cc
  advice_output.cc
  advise_command.cc
  answer_flags.cc
  apply_command.cc
  best_command.cc
  copy_commands.cc
  database.cc
  database_flags.cc
  export_command.cc
  flags.cc
  fleet_commands.cc
  import_command.cc
  import_flags.cc
  init_command.cc
  inputs.cc
  inspect_command.cc
  json.cc
  main.cc
  output.cc
  portfolio_command.cc
  profiles_command.cc
  progress.cc
  recheck_command.cc
  removal_commands.cc
  replay_command.cc
  report_commands.cc
  report_flags.cc
  retiming.cc
  search_command.cc
  serve_command.cc
  space_command.cc
  studies_command.cc
  summary.cc
  trials_command.cc
  try_command.cc
  tuning_flags.cc)
set_target_properties(tuner_program PROPERTIES OUTPUT_NAME tuner)
# Nothing here is hot, and CLI11 and nlohmann-json are slow to optimise.
target_compile_options(tuner_program PRIVATE $<$<NOT:$<BOOL:${TUNER_SANITIZE}>>:-O1>)
# These only declare flags, and optimising them would take most of their build time. Not -O0: the
# linker would keep their slow copies of std::string's members for the whole program.
file(GLOB flag_sources CONFIGURE_DEPENDS *flags.cc main.cc)
set_source_files_properties(${flag_sources} PROPERTIES COMPILE_OPTIONS -Og)
target_link_libraries(tuner_program PRIVATE
  common_rpc runners_devices runners_process runners_profiles
  tuner_advice tuner_report
  tuner_answers tuner_apply tuner_export tuner_export_t4
  tuner_import tuner_init tuner_replay tuner_scheduler tuner_serve
  CLI11::CLI11 nlohmann_json::nlohmann_json)
install(TARGETS tuner_program)
