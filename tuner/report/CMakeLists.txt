tuner_part(tuner_report
  SOURCES case_analysis.cc case_sections.cc charts.cc comparison.cc conclusion.cc document.cc html.cc
          phrases.cc sections.cc study_record.cc summary_sections.cc team_files.cc tiling_notes.cc
          trial_tables.cc
  PUBLIC search_models tuner_advice
  PRIVATE runners_process tuner_answers tuner_stored_source absl::time nlohmann_json::nlohmann_json
          PkgConfig::RE2)
# Nothing here is hot. At -O1, g++ 12 wrongly reports unset members of std::optional.
target_compile_options(tuner_report PRIVATE -O1 $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
