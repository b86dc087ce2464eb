# How the project's targets are made.

# The language level and warnings of all our own code.
function(tickwork_compile_options target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wnon-virtual-dtor
                                           $<$<BOOL:${TICKWORK_WERROR}>:-Werror>)
  # g++ 12 raises these inside the standard library's own string and variant code.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized -Wno-tsan>)
endfunction()

# tickwork_library(<name> <sources>...): the library tickwork::<name>, with its public headers in ./include.
function(tickwork_library name)
  set(target tickwork_${name})
  add_library(${target} ${ARGN})
  add_library(tickwork::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON
                                             VERSION ${PROJECT_VERSION})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                              $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  tickwork_compile_options(${target})
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  # A parent project that chose neither a build type nor a level still gets a fast scheduler.
  if(NOT CMAKE_CXX_FLAGS MATCHES "(^| )-O")
    target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O2>)
  endif()
  if(TICKWORK_INSTALL)
    install(TARGETS ${target} EXPORT tickwork-targets)
    install(DIRECTORY include/ TYPE INCLUDE)
  endif()
endfunction()

# tickwork_program(<target> SOURCES <files>... LIBRARIES <targets>...)
function(tickwork_program target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${target} ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE ${arg_LIBRARIES})
  tickwork_compile_options(${target})
endfunction()
