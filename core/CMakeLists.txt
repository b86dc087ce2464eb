file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
tickwork_library(core ${sources})
target_include_directories(tickwork_core PRIVATE src)
target_link_libraries(tickwork_core PUBLIC Threads::Threads PRIVATE Boost::headers fmt::fmt spdlog::spdlog)

# Every firing passes through the many small functions of the rules. Compiled together, they inline into each other.
foreach(folder . rules engine monitor scheduler)
  file(GLOB members CONFIGURE_DEPENDS src/${folder}/*.cpp)
  string(REPLACE . basics group ${folder})
  set_source_files_properties(${members} PROPERTIES UNITY_GROUP ${group})
endforeach()
set_source_files_properties(src/job_data.cpp src/key.cpp src/key_list.cpp src/plan.cpp src/pooled.cpp src/records.cpp
                            PROPERTIES UNITY_GROUP rules)
set_source_files_properties(src/engine/asio_pool.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_target_properties(tickwork_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
