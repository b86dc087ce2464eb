#include <fmt/core.h>

#include <tickwork/open_store.hpp>
#include <tickwork/postgres_job_store.hpp>
#include <tickwork/ram_job_store.hpp>

namespace tickwork {
namespace {

[[noreturn, maybe_unused]] void throw_not_built_in(std::string_view store) {
  throw InvalidArgument{fmt::format("the {} store is not built in to this copy of Tickwork", store)};
}

}  // namespace

std::shared_ptr<JobStore> open_store(std::string_view url, [[maybe_unused]] OpenMode mode) {
  if (url == "ram:") return std::make_shared<RAMJobStore>();
  if (url.starts_with("postgresql://") || url.starts_with("postgres://")) {
#ifdef TICKWORK_POSTGRES
    return std::make_shared<PostgresJobStore>(url, mode);
#else
    throw_not_built_in("PostgreSQL");
#endif
  }
  if (url.starts_with("redis://") || url.starts_with("rediss://")) throw_not_built_in("Redis");
  // The text is not repeated: a mistyped URL may hold a password anywhere.
  throw InvalidArgument{"a store URL is ram:, sqlite:PATH, postgresql://... or redis://..."};
}

}  // namespace tickwork
