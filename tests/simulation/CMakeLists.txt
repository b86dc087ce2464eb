# Both programs check the records, with the help of core's private headers.
add_library(tickwork_test_tables STATIC tables.cpp)
tickwork_compile_options(tickwork_test_tables)
target_include_directories(tickwork_test_tables PUBLIC ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/core/src)
target_link_libraries(tickwork_test_tables PUBLIC tickwork::core PRIVATE fmt::fmt)

tickwork_tests(simulation_tests SOURCES client.cpp fiber.cpp history.cpp host.cpp model.cpp simulation_test.cpp
                                        store.cpp world.cpp
                                LIBRARIES tickwork_test_tables tickwork::triggers)

tickwork_tests(stress_tests SOURCES stress_test.cpp LIBRARIES tickwork_test_tables tickwork::jobstore spdlog::spdlog)
