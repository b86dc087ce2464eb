#pragma once

#include <memory>
#include <tickwork/job_store.hpp>
#include <vector>

namespace tickwork::ram {

/// The keys of one kind of record in the order of one kind of scan.
class ScanIndex {
 public:
  ScanIndex(Scan::By by, const std::vector<const Record*>& records);
  ~ScanIndex();

  /// Either may be null.
  void replace(const Record* before, const Record* after);
  std::vector<RecordKey> select(const Scan& scan) const;

 private:
  struct Tree;
  Scan::By by_;
  std::unique_ptr<Tree> tree_;
};

}  // namespace tickwork::ram
