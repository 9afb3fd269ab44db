tuner_part(common_status
  SOURCES status/status.cc status/suggest.cc
  PUBLIC absl::status absl::statusor absl::strings fmt::fmt)

tuner_part(common_values
  SOURCES values/pairs.cc values/text.cc values/value.cc values/wire.cc
  PUBLIC common_status proto_messages
  PRIVATE nlohmann_json::nlohmann_json)

tuner_part(common_files
  SOURCES files/files.cc files/hash.cc
  PUBLIC common_status
  PRIVATE OpenSSL::Crypto)

tuner_part(common_records
  SOURCES records/outcome.cc records/standing.cc records/stamps.cc
  PUBLIC common_values)
set_source_files_properties(records/stamps.cc PROPERTIES
  COMPILE_DEFINITIONS TUNER_VERSION="${PROJECT_VERSION}")

tuner_part(common_rpc
  SOURCES rpc/address.cc rpc/channel.cc rpc/daemon.cc rpc/rpc.cc rpc/token.cc
  PUBLIC common_files proto_messages gRPC::grpc++
  PRIVATE absl::time gRPC::grpc++_reflection OpenSSL::Crypto PkgConfig::RE2)

tuner_part(common_tables
  SOURCES tables/csv_table.cc tables/numbers.cc
  PUBLIC common_files
  PRIVATE common_values ${CSV_LIBRARY} PkgConfig::RE2)
