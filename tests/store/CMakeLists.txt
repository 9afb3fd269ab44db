tuner_test(store_test SOURCES store_test.cc LIBRARIES store_service)
