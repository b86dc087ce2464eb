tickwork_program(cluster_node SOURCES node.cpp journal.cpp LIBRARIES tickwork::jobstore tickwork::triggers)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
tickwork_program(cluster_tests SOURCES ${sources} cluster.cpp journal.cpp main.cpp
                 LIBRARIES tickwork::jobstore tickwork::triggers GTest::gtest
                           $<TARGET_NAME_IF_EXISTS:tickwork_test_postgres> $<TARGET_NAME_IF_EXISTS:tickwork_test_redis>)
target_compile_definitions(cluster_tests PRIVATE TICKWORK_CLUSTER_NODE="$<TARGET_FILE:cluster_node>"
                                                 $<$<TARGET_EXISTS:tickwork_test_postgres>:TICKWORK_TEST_POSTGRES>
                                                 $<$<TARGET_EXISTS:tickwork_test_redis>:TICKWORK_TEST_REDIS>)
add_dependencies(cluster_tests cluster_node)
if(TICKWORK_SAMPLES)
  target_compile_definitions(cluster_tests PRIVATE TICKWORK_CLUSTER_SAMPLE="$<TARGET_FILE:sample_cluster>")
  add_dependencies(cluster_tests sample_cluster)
endif()
foreach(target cluster_node cluster_tests)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
endforeach()

# The tests of one store share a server, so CTest runs the program as a whole.
foreach(store sqlite postgres redis)
  add_test(NAME Cluster.${store} COMMAND cluster_tests ${store})
  set_tests_properties(Cluster.${store} PROPERTIES TIMEOUT 900 COST 30 SKIP_RETURN_CODE 77)
endforeach()
