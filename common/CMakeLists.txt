tuner_part(text PUBLIC absl::strings fmt::fmt PRIVATE PkgConfig::RE2 utf8cpp)
tuner_part(status PUBLIC common_text absl::status absl::statusor)
tuner_part(values PUBLIC common_status proto_messages)
tuner_part(files PUBLIC common_status PRIVATE OpenSSL::Crypto)
tuner_part(records PUBLIC common_values)
target_compile_definitions(common_records PRIVATE TUNER_VERSION="${PROJECT_VERSION}")
tuner_part(tables PUBLIC common_files PRIVATE common_values ${CSV_LIBRARY} PkgConfig::RE2)
tuner_part(rpc
  PUBLIC common_files proto_messages gRPC::grpc++
  PRIVATE absl::time gRPC::grpc++_reflection OpenSSL::Crypto PkgConfig::RE2)
tuner_part(process PUBLIC common_files PRIVATE Threads::Threads)
add_dependencies(common_process tuner-keeper)

add_executable(tuner-keeper process/keeper.c)
target_link_libraries(tuner-keeper PRIVATE tuner_settings)
target_compile_definitions(tuner-keeper PRIVATE _GNU_SOURCE)
# It then runs on a host with an older glibc, and needs no loader of ours.
target_link_options(tuner-keeper PRIVATE -static)
# Test programs look for the keeper beside themselves, as the real ones do.
add_custom_command(TARGET tuner-keeper POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/tests/bin
  COMMAND ${CMAKE_COMMAND} -E create_symlink ../../bin/tuner-keeper
          ${PROJECT_BINARY_DIR}/tests/bin/tuner-keeper)
install(TARGETS tuner-keeper DESTINATION libexec/tuner)
