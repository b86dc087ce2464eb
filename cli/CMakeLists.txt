find_package(CLI11 2.1 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tickwork_program(tickwork_cli SOURCES ${sources} LIBRARIES tickwork::tickwork tickwork::crontab Boost::headers
                                                           CLI11::CLI11 fmt::fmt spdlog::spdlog)
set_target_properties(tickwork_cli PROPERTIES OUTPUT_NAME tickwork)
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_DEFINITIONS TICKWORK_VERSION="${PROJECT_VERSION}")
if(TICKWORK_DASHBOARD)
  target_link_libraries(tickwork_cli PRIVATE tickwork::dashboard)
  target_compile_definitions(tickwork_cli PRIVATE TICKWORK_HAS_DASHBOARD)
endif()

if(TICKWORK_INSTALL)
  file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  if(BUILD_SHARED_LIBS)
    set_target_properties(tickwork_cli PROPERTIES INSTALL_RPATH $ORIGIN/${libraries})
  endif()
  install(TARGETS tickwork_cli)
endif()
