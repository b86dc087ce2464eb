tickwork_tests(crontab_tests SOURCES command_job_test.cpp crontab_test.cpp stored_crontab_test.cpp
                             LIBRARIES tickwork::crontab tickwork::jobstore)
