cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)
include(CTest)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(tickwork GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${COMMIT})
  FetchContent_MakeAvailable(tickwork)
else()
  find_package(tickwork 0.1 REQUIRED COMPONENTS core ${MORE_COMPONENTS})
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE tickwork::tickwork)
