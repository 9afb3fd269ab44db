tuner_part(search_selection
  SOURCES answer.cc confirmation.cc rounds.cc
  PUBLIC common_records)
