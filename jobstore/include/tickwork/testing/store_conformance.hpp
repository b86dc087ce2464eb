#pragma once

/// The GoogleTest suite that defines a JobStore. Include it in one source file of a test program, and link
/// tickwork::jobstore and GoogleTest:
///
///     TICKWORK_STORE_CONFORMANCE(MyStore, [] { return std::make_shared<MyStore>(); });
///
/// The factory is called once for each test, and gives a store that is new and empty. That file may use the macro
/// several times, with different names.

#include <tickwork/testing/due_tests.hpp>
#include <tickwork/testing/history_tests.hpp>
#include <tickwork/testing/race_tests.hpp>
#include <tickwork/testing/record_tests.hpp>
#include <tickwork/testing/scan_tests.hpp>
#include <tickwork/testing/service_tests.hpp>

#define TICKWORK_STORE_CONFORMANCE(Name, ...)      \
  using ::tickwork::conformance::StoreConformance; \
  INSTANTIATE_TEST_SUITE_P(Name, StoreConformance, \
                           ::testing::Values(::tickwork::conformance::StoreFactory{__VA_ARGS__}))
