#pragma once

#include <tickwork/redis_job_store.hpp>

#include "address.hpp"

namespace tickwork::redis {

/// See RedisJobStore::bridge. The result has its own connections, and may outlive the store.
std::unique_ptr<Registration> start_bridge(const Address& address, ExpiryBridge bridge);

}  // namespace tickwork::redis
