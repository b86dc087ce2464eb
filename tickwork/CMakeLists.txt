file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
tickwork_library(tickwork ${sources})
set_target_properties(tickwork_tickwork PROPERTIES OUTPUT_NAME tickwork)
target_link_libraries(tickwork_tickwork PUBLIC tickwork::core tickwork::triggers tickwork::jobstore tickwork::listeners
                                        PRIVATE Boost::headers fmt::fmt)
