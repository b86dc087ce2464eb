file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
tickwork_library(core ${sources})
target_include_directories(tickwork_core PRIVATE src)
target_link_libraries(tickwork_core PUBLIC Threads::Threads PRIVATE Boost::headers fmt::fmt spdlog::spdlog)
