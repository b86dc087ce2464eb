if(NOT TICKWORK_REDIS)
  return()
endif()

add_library(tickwork_test_redis STATIC ../support/redis_server.cpp)
target_include_directories(tickwork_test_redis PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(tickwork_test_redis PRIVATE PkgConfig::tickwork_hiredis Threads::Threads)
tickwork_compile_options(tickwork_test_redis)
