if(NOT TICKWORK_REDIS)
  return()
endif()

add_library(tickwork_test_redis STATIC ../support/redis_server.cpp)
target_include_directories(tickwork_test_redis PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(tickwork_test_redis PRIVATE PkgConfig::tickwork_hiredis Threads::Threads)
tickwork_compile_options(tickwork_test_redis)

# One CTest test, so that its cases can share a server.
tickwork_program(redis_tests SOURCES redis_store_test.cpp redis_server_trouble_test.cpp redis_producers_test.cpp
                                     redis_shortcuts_test.cpp redis_conformance_test.cpp
                             LIBRARIES tickwork::jobstore tickwork_test_redis GTest::gtest_main)
add_test(NAME redis_tests COMMAND redis_tests)
set_tests_properties(redis_tests PROPERTIES TIMEOUT 600)
