tuner_test(study_test SOURCES study_test.cc LIBRARIES tuner_study)
