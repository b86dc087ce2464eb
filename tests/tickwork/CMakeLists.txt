file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tickwork_tests(tickwork_tests SOURCES ${sources} LIBRARIES tickwork::tickwork)
