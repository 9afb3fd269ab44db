tuner_part(search_selection
  SOURCES answer.cc confirmation.cc effects.cc rounds.cc
  PUBLIC common_records)

tuner_part(search_inference
  SOURCES fixed_effects.cc inference.cc likeness.cc portfolio.cc result_table.cc shape_model.cc
          tiling.cc
  PUBLIC common_records search_models
  PRIVATE Eigen3::Eigen)
