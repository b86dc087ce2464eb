tickwork_tests(ram_store_tests SOURCES ram_store_model_test.cpp LIBRARIES tickwork::jobstore)
