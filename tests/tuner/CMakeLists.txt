tuner_test(tuner_workflows ZLIB::ZLIB)
