tuner_test(study_test SOURCES study_test.cc LIBRARIES tuner_study)
tuner_test(replay_test SOURCES replay_test.cc LIBRARIES tuner_replay ZLIB::ZLIB)
tuner_test(inference_test SOURCES inference_test.cc LIBRARIES search_inference tuner_replay)
