file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
tickwork_library(triggers ${sources})
target_include_directories(tickwork_triggers PRIVATE src)
target_link_libraries(tickwork_triggers PUBLIC tickwork::core PRIVATE absl::time Boost::json fmt::fmt)
