if(NOT TICKWORK_SAMPLES)
  return()
endif()

file(GLOB samples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/samples/*.cpp)
# It runs until it is stopped, so tests/dashboard tests it.
list(FILTER samples EXCLUDE REGEX "/dashboard[.]cpp$")
foreach(source IN LISTS samples)
  cmake_path(GET source STEM name)
  add_test(NAME Samples.${name}
           COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:sample_${name}> -DFOLDER=${CMAKE_CURRENT_BINARY_DIR}/${name}
                   -DEXPECTED=${CMAKE_CURRENT_SOURCE_DIR}/${name} -P ${CMAKE_CURRENT_SOURCE_DIR}/run.cmake)
  set_tests_properties(Samples.${name} PROPERTIES TIMEOUT 300)
endforeach()
