tuner_part(database PUBLIC common_files common_records PRIVATE RocksDB::rocksdb-shared)
tuner_part(service PUBLIC store_database PRIVATE common_rpc proto_services)
