tickwork_tests(limits_tests SOURCES calls_test.cpp files_test.cpp LIBRARIES tickwork::tickwork tickwork::crontab)
