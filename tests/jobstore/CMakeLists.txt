tickwork_tests(conformance_tests SOURCES conformance_test.cpp LIBRARIES tickwork::jobstore)
target_include_directories(conformance_tests PRIVATE ${PROJECT_SOURCE_DIR}/samples)

file(GLOB sources CONFIGURE_DEPENDS codec_test.cpp sqlite_*_test.cpp)
tickwork_tests(jobstore_tests SOURCES ${sources} LIBRARIES tickwork::jobstore SQLite::SQLite3)
