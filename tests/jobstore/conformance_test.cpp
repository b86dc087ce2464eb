#include <tickwork/ram_job_store.hpp>
#include <tickwork/testing/store_conformance.hpp>

#include "map_store.hpp"

TICKWORK_STORE_CONFORMANCE(Ram, [] { return std::make_shared<tickwork::RAMJobStore>(); });
TICKWORK_STORE_CONFORMANCE(SampleMap, [] { return std::make_shared<sample::MapStore>(); });
