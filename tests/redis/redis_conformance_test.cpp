#include <tickwork/testing/store_conformance.hpp>

#include "redis_support.hpp"

namespace tickwork::redis_test {

TICKWORK_STORE_CONFORMANCE(Redis, [] { return open_store(shared_server().url()); });

}  // namespace tickwork::redis_test
