# The build tree has the layout of an install, so that both find the ready studies alike.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/tuner)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/share/tuner/configs SYMBOLIC)

if(TUNER_RUNNER_ONLY)
  install(DIRECTORY hardware DESTINATION share/tuner/configs)
  return()
endif()
install(DIRECTORY ./ DESTINATION share/tuner/configs USE_SOURCE_PERMISSIONS
  PATTERN CMakeLists.txt EXCLUDE PATTERN __pycache__ EXCLUDE PATTERN tuner.db EXCLUDE)
