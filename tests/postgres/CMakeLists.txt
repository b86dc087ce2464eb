if(NOT TICKWORK_POSTGRES)
  return()
endif()

file(GLOB debian_folders /usr/lib/postgresql/*/bin)
find_program(TICKWORK_INITDB initdb HINTS ${debian_folders})
if(NOT TICKWORK_INITDB)
  message(WARNING "No PostgreSQL server is installed, so PostgresJobStore is not tested")
  return()
endif()
cmake_path(GET TICKWORK_INITDB PARENT_PATH programs)

add_library(tickwork_test_postgres STATIC ../support/postgres_server.cpp)
tickwork_compile_options(tickwork_test_postgres)
target_compile_definitions(tickwork_test_postgres PRIVATE TICKWORK_POSTGRES_PROGRAMS="${programs}")
target_include_directories(tickwork_test_postgres PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(tickwork_test_postgres PUBLIC PkgConfig::TICKWORK_LIBPQ Threads::Threads)

# The tests share one server, so CTest runs the program as a whole.
file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
tickwork_program(postgres_tests SOURCES ${sources} LIBRARIES tickwork::jobstore tickwork_test_postgres GTest::gtest_main)
add_test(NAME postgres_tests COMMAND postgres_tests)
set_tests_properties(postgres_tests PROPERTIES TIMEOUT 900)
