tickwork_tests(backup_tests SOURCES backup_test.cpp LIBRARIES tickwork::jobstore)
