if(NOT TICKWORK_CLI)
  return()
endif()

tickwork_tests(cli_tests SOURCES crontab_test.cpp daemon_test.cpp operating_test.cpp program.cpp servers_test.cpp
                         LIBRARIES tickwork::tickwork $<TARGET_NAME_IF_EXISTS:tickwork_test_postgres>)
target_compile_definitions(cli_tests PRIVATE TICKWORK_PROGRAM="$<TARGET_FILE:tickwork_cli>"
                                             WITH_POSTGRES=$<TARGET_EXISTS:tickwork_test_postgres>)
add_dependencies(cli_tests tickwork_cli)
