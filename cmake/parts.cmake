# tuner_part(<subfolder> [PUBLIC ...] [PRIVATE ...]): the C++ files of one subfolder as the library
# <folder>_<subfolder>. A main.cc is left to its program.
function(tuner_part folder)
  cmake_parse_arguments(PART "" "" "PUBLIC;PRIVATE" ${ARGN})
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  string(REPLACE "/" "_" name ${name})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC tuner_settings ${PART_PUBLIC} PRIVATE ${PART_PRIVATE})
endfunction()

# tuner_optimise(<level> <target>...): for code that is not hot, where -O2 would take much of the
# build time. Never -O0: the linker would keep its slow copies of std::string's members for all.
function(tuner_optimise level)
  foreach(target ${ARGN})
    target_compile_options(${target} PRIVATE $<$<NOT:$<BOOL:${TUNER_SANITIZE}>>:${level}>)
  endforeach()
endfunction()

# tuner_share(<folder> <name>): ships a folder as share/tuner/<name>. The build tree gets a link
# there, so that the programs find their files alike before and after an install.
function(tuner_share folder name)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/tuner)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/share/tuner/${name} SYMBOLIC)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/${folder}/ DESTINATION share/tuner/${name}
    USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE PATTERN tuner.db EXCLUDE)
endfunction()

# tuner_test(<library>...): the C++ files of this folder as the GoogleTest program <folder>_test,
# which CTest runs as one test.
function(tuner_test)
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  set(name ${folder}_test)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE tests_support GTest::gmock_main ${ARGN})
  # Optimising the test bodies doubles their build time and saves nothing.
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()
