find_package(GTest CONFIG REQUIRED)

tuner_part(support PUBLIC common_files GTest::gmock)
target_compile_definitions(tests_support PRIVATE TUNER_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_subdirectory(benchmarks)
add_subdirectory(common)
add_subdirectory(runners)
add_subdirectory(search)
add_subdirectory(store)
add_subdirectory(tuner)
