file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tickwork_program(scheduler_tests SOURCES ${sources} LIBRARIES tickwork::jobstore spdlog::spdlog GTest::gtest_main)
target_include_directories(scheduler_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)

set(stores ram sqlite)
foreach(server postgres redis)
  if(TARGET tickwork_test_${server})
    string(TOUPPER ${server} name)
    target_link_libraries(scheduler_tests PRIVATE tickwork_test_${server})
    target_compile_definitions(scheduler_tests PRIVATE TICKWORK_TEST_${name})
    list(APPEND stores ${server})
  endif()
endforeach()

# One run for each store, so that each server starts once.
foreach(store IN LISTS stores)
  add_test(NAME scheduler.${store} COMMAND scheduler_tests --gtest_filter=*/${store})
  set_tests_properties(scheduler.${store} PROPERTIES TIMEOUT 1200 COST 60)
endforeach()
