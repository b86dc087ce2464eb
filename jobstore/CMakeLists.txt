file(GLOB sources CONFIGURE_DEPENDS src/*.cpp src/ram/*.cpp src/sqlite/*.cpp)
tickwork_library(jobstore ${sources})
target_include_directories(tickwork_jobstore PRIVATE src ${PROJECT_SOURCE_DIR}/core/src)
target_link_libraries(tickwork_jobstore PUBLIC tickwork::core $<TARGET_NAME_IF_EXISTS:tickwork::triggers>
                                        PRIVATE absl::btree Boost::headers fmt::fmt SQLite::SQLite3)
