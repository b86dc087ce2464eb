# Each source is one program.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  set(libraries tickwork::tickwork)
  if(name STREQUAL demo)
    # scripts/demo builds these and no more.
    set(libraries tickwork::triggers tickwork::jobstore tickwork::listeners)
  endif()
  tickwork_program(sample_${name} SOURCES ${source} LIBRARIES ${libraries})
  set_target_properties(sample_${name} PROPERTIES OUTPUT_NAME ${name})
endforeach()
