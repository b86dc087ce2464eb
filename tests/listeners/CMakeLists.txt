file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tickwork_tests(listeners_tests SOURCES ${sources}
               LIBRARIES tickwork::listeners tickwork::jobstore tickwork::triggers spdlog::spdlog)
