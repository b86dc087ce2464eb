tickwork_tests(monitor_tests SOURCES monitor_test.cpp LIBRARIES tickwork::tickwork spdlog::spdlog)

if(NOT TICKWORK_DASHBOARD)
  return()
endif()

tickwork_tests(dashboard_tests
               SOURCES http_client.cpp child.cpp browser.cpp shop.cpp access_test.cpp api_test.cpp page_test.cpp
                       programs_test.cpp
               LIBRARIES tickwork::crontab tickwork::dashboard tickwork::tickwork spdlog::spdlog)
if(TARGET sample_dashboard)
  add_dependencies(dashboard_tests sample_dashboard)
  target_compile_definitions(dashboard_tests PRIVATE SAMPLE_PROGRAM="$<TARGET_FILE:sample_dashboard>")
endif()
if(TARGET tickwork_cli)
  add_dependencies(dashboard_tests tickwork_cli)
  target_compile_definitions(dashboard_tests PRIVATE CLI_PROGRAM="$<TARGET_FILE:tickwork_cli>")
endif()
