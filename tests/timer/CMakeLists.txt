tickwork_tests(ram_store_tests SOURCES ram_store_model_test.cpp LIBRARIES tickwork::jobstore)

tickwork_tests(timer_tests SOURCES timing_wheel_test.cpp timer_test.cpp timer_schedule_test.cpp timer_executor_test.cpp
                           LIBRARIES tickwork::triggers Boost::headers)
target_include_directories(timer_tests PRIVATE ${PROJECT_SOURCE_DIR}/core/src)
