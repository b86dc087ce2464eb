if(NOT TICKWORK_CLI)
  return()
endif()

tickwork_tests(cli_tests SOURCES crontab_test.cpp daemon_test.cpp limits_test.cpp operating_test.cpp program.cpp
                                 servers_test.cpp
                         LIBRARIES tickwork::tickwork tickwork::crontab $<TARGET_NAME_IF_EXISTS:tickwork_test_postgres>
                                   $<TARGET_NAME_IF_EXISTS:tickwork_test_redis>)
target_compile_definitions(cli_tests PRIVATE TICKWORK_PROGRAM="$<TARGET_FILE:tickwork_cli>"
                                             WITH_POSTGRES=$<TARGET_EXISTS:tickwork_test_postgres>
                                             WITH_REDIS=$<TARGET_EXISTS:tickwork_test_redis>)
add_dependencies(cli_tests tickwork_cli)
