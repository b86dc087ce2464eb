file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tickwork_tests(triggers_tests SOURCES ${sources} LIBRARIES tickwork::triggers absl::time fmt::fmt)
target_compile_definitions(triggers_tests PRIVATE TICKWORK_SHARED_DIR="${PROJECT_SOURCE_DIR}/../shared")
