tuner_part(search_selection
  SOURCES answer.cc confirmation.cc effects.cc rounds.cc
  PUBLIC common_records)
