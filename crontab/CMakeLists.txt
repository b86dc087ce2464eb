file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
tickwork_library(crontab ${sources})
target_link_libraries(tickwork_crontab PUBLIC tickwork::core tickwork::triggers PRIVATE Boost::headers fmt::fmt)
