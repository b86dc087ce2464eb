find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# tickwork_tests(<target> SOURCES <files>... LIBRARIES <targets>...): a GoogleTest program whose tests CTest runs.
function(tickwork_tests target)
  tickwork_program(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE GTest::gtest_main GTest::gmock)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES TIMEOUT 300)
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  # These are about values and input, and have no race to find.
  list(FILTER folders EXCLUDE REGEX "/(fixtures|fuzz|limits|triggers)/CMakeLists.txt$")
endif()
foreach(file IN LISTS folders)
  cmake_path(GET file PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
