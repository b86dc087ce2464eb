#include <tickwork/ram_job_store.hpp>
#include <tickwork/sqlite_job_store.hpp>
#include <tickwork/testing/store_conformance.hpp>

#include "map_store.hpp"
#include "support/temp_dir.hpp"

namespace {

std::shared_ptr<tickwork::JobStore> temporary_sqlite_store() {
  struct Holder {
    tickwork::TempDir folder;
    tickwork::SQLiteJobStore store{folder.path() / "jobs.db"};
  };
  const auto holder = std::make_shared<Holder>();
  return {holder, &holder->store};
}

}  // namespace

TICKWORK_STORE_CONFORMANCE(Ram, [] { return std::make_shared<tickwork::RAMJobStore>(); });
TICKWORK_STORE_CONFORMANCE(Sqlite, temporary_sqlite_store);
TICKWORK_STORE_CONFORMANCE(SampleMap, [] { return std::make_shared<sample::MapStore>(); });
