#include <fmt/core.h>

#include <tickwork/open_store.hpp>
#include <tickwork/postgres_job_store.hpp>
#include <tickwork/ram_job_store.hpp>
#include <tickwork/redis_job_store.hpp>
#include <tickwork/sqlite_job_store.hpp>

namespace tickwork {
namespace {

[[noreturn, maybe_unused]] void throw_not_built_in(std::string_view store) {
  throw InvalidArgument{fmt::format("the {} store is not built in to this copy of Tickwork", store)};
}

/// Whether it holds "?name=".
bool has_url_query(std::string_view path) {
  constexpr std::string_view name_characters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
  for (std::size_t mark = path.find('?'); mark != std::string_view::npos; mark = path.find('?', mark + 1)) {
    const std::size_t end = path.find_first_not_of(name_characters, mark + 1);
    if (end != std::string_view::npos && end > mark + 1 && path[end] == '=') return true;
  }
  return false;
}

std::shared_ptr<JobStore> open_sqlite(std::string_view path, OpenMode mode) {
  // Other tools read each of these in a way of their own, so none may quietly become the name of a file.
  if (path.empty() || path == ":memory:" || path.starts_with("//") || path.starts_with("~/")) {
    throw InvalidArgument{
        "write a SQLite URL as sqlite:jobs.db or sqlite:/var/lib/app/jobs.db, with no // or ~; a store in memory is "
        "ram:"};
  }
  if (has_url_query(path)) {
    throw InvalidArgument{"a SQLite URL takes no ?name=value parameters: write only the path, as in sqlite:jobs.db"};
  }
  return std::make_shared<SQLiteJobStore>(path, SQLiteOptions{.mode = mode});
}

}  // namespace

std::shared_ptr<JobStore> open_store(std::string_view url, OpenMode mode) {
  if (url == "ram:") return std::make_shared<RAMJobStore>();
  if (url.starts_with("sqlite:")) return open_sqlite(url.substr(url.find(':') + 1), mode);
  if (url.starts_with("postgresql://") || url.starts_with("postgres://")) {
#ifdef TICKWORK_POSTGRES
    return std::make_shared<PostgresJobStore>(url, mode);
#else
    throw_not_built_in("PostgreSQL");
#endif
  }
  if (url.starts_with("redis://") || url.starts_with("rediss://")) {
#ifdef TICKWORK_REDIS
    return std::make_shared<RedisJobStore>(url, mode);
#else
    throw_not_built_in("Redis");
#endif
  }
  // The text is not repeated: a mistyped URL may hold a password anywhere.
  throw InvalidArgument{"a store URL is ram:, sqlite:PATH, postgresql://... or redis://..."};
}

}  // namespace tickwork
