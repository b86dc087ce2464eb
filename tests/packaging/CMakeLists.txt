set(ways fetched without_tests)
if(TICKWORK_INSTALL)
  list(APPEND ways installed)
endif()
set(environment CXX=${CMAKE_CXX_COMPILER} CMAKE_GENERATOR=${CMAKE_GENERATOR}
                CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER})

foreach(way IN LISTS ways)
  add_test(NAME Packaging.${way}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${way} ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
  set_tests_properties(Packaging.${way} PROPERTIES LABELS packaging TIMEOUT 1200 SKIP_RETURN_CODE 77
                                                   ENVIRONMENT "${environment}")
endforeach()
# The longest test starts first.
set_tests_properties(Packaging.fetched PROPERTIES COST 1000)
