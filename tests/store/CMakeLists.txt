tuner_test(store_service)
