tickwork_dependency(Boost 1.81 CONFIG COMPONENTS url)

file(GLOB page_files CONFIGURE_DEPENDS page/*)
add_custom_command(OUTPUT page_files.cpp DEPENDS embed.cmake ${page_files} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/page -DOUTPUT=page_files.cpp
                           -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
tickwork_library(dashboard ${sources} ${CMAKE_CURRENT_BINARY_DIR}/page_files.cpp)
target_include_directories(tickwork_dashboard PRIVATE src)
target_link_libraries(tickwork_dashboard PUBLIC tickwork::core
                                         PRIVATE tickwork::crontab tickwork::triggers Boost::url fmt::fmt)
# Beast is slow to compile: an edit elsewhere should not repeat that.
set_source_files_properties(src/http_server.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Inside another project, it is built only for a program that links it.
if(NOT TICKWORK_INSTALL AND NOT PROJECT_IS_TOP_LEVEL)
  set_target_properties(tickwork_dashboard PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
