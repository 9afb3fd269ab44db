tuner_part(database PUBLIC common_files common_records
  PRIVATE common_text Boost::headers PkgConfig::TABLE_BLOCKS RocksDB::rocksdb-shared)
tuner_part(service PUBLIC store_database PRIVATE common_rpc proto_services)
tuner_optimise(-Og store_service)
