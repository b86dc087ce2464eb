tickwork_tests(conformance_tests SOURCES conformance_test.cpp LIBRARIES tickwork::jobstore)
target_include_directories(conformance_tests PRIVATE ${PROJECT_SOURCE_DIR}/samples)
