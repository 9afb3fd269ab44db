tuner_part(search_expression
  SOURCES expression/expression.cc expression/syntax.cc
  PUBLIC common_values)

tuner_part(search_space
  SOURCES space/group.cc space/nearby.cc space/parameters.cc space/rules.cc space/space.cc
          space/study_formulas.cc
  PUBLIC search_expression)

tuner_part(search_models
  SOURCES models/encoder.cc models/estimate.cc models/failure_model.cc
          models/gaussian_process.cc models/guide.cc models/history.cc models/importance.cc
  PUBLIC search_space
  PRIVATE Ceres::ceres Eigen3::Eigen)

tuner_part(search_strategies
  SOURCES strategies/bayesian.cc strategies/coordinate.cc strategies/ledger.cc
          strategies/scores.cc strategies/strategy.cc
  PUBLIC search_models)

add_subdirectory(selection)
