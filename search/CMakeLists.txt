tuner_part(search_expression
  SOURCES expression/expression.cc expression/syntax.cc
  PUBLIC common_values)

tuner_part(search_space
  SOURCES space/group.cc space/parameters.cc space/rules.cc space/space.cc
  PUBLIC search_expression)
