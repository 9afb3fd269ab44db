tuner_part(store_database
  SOURCES database/database.cc database/folder.cc database/keys.cc database/open.cc
          database/removal.cc
  PUBLIC common_files common_records
  PRIVATE RocksDB::rocksdb-shared)

tuner_part(store_service
  SOURCES service/store_client.cc service/store_service.cc
  PUBLIC store_database
  PRIVATE common_rpc proto_store_service)
