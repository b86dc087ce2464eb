file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
tickwork_library(listeners ${sources})
target_link_libraries(tickwork_listeners PUBLIC tickwork::core PRIVATE tickwork::triggers fmt::fmt spdlog::spdlog)
