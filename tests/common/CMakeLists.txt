tuner_test(common_test SOURCES common_test.cc LIBRARIES common_values)
