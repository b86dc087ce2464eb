# What find_package(tickwork) finds after an install.

include(CMakePackageConfigHelpers)

# tickwork_dependency(<find_package arguments>...): a package that the libraries link, here and once installed.
macro(tickwork_dependency)
  find_package(${ARGV} REQUIRED)
  string(JOIN " " tickwork_arguments ${ARGV})
  set_property(GLOBAL APPEND_STRING PROPERTY TICKWORK_DEPENDENCIES "find_dependency(${tickwork_arguments})\n")
endmacro()

# tickwork_component(<name> [PKG_CONFIG <prefix> <module>]): records that an optional part was built, for
# find_package(tickwork COMPONENTS <name>). With PKG_CONFIG, it links PkgConfig::<prefix>, which is then found again.
function(tickwork_component name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PKG_CONFIG")
  set_property(GLOBAL APPEND PROPERTY TICKWORK_COMPONENTS ${name})
  if(arg_PKG_CONFIG)
    list(JOIN arg_PKG_CONFIG " " arguments)
    set_property(GLOBAL APPEND_STRING PROPERTY TICKWORK_DEPENDENCIES "tickwork_find_module(${arguments})\n")
  endif()
endfunction()

# Called once, after every library has been added.
function(tickwork_install_package)
  get_property(dependencies GLOBAL PROPERTY TICKWORK_DEPENDENCIES)
  get_property(components GLOBAL PROPERTY TICKWORK_COMPONENTS)
  set(destination ${CMAKE_INSTALL_LIBDIR}/cmake/tickwork)
  set(config ${PROJECT_BINARY_DIR}/package/tickwork-config.cmake)
  set(version ${PROJECT_BINARY_DIR}/package/tickwork-config-version.cmake)
  configure_package_config_file(${PROJECT_SOURCE_DIR}/cmake/tickwork-config.cmake.in ${config}
                                INSTALL_DESTINATION ${destination} NO_SET_AND_CHECK_MACRO)
  write_basic_package_version_file(${version} COMPATIBILITY SameMinorVersion)
  install(FILES ${config} ${version} DESTINATION ${destination})
  install(EXPORT tickwork-targets NAMESPACE tickwork:: DESTINATION ${destination})
endfunction()
