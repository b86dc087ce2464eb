#pragma once

#include <map>
#include <tickwork/job_store.hpp>

#include "layout.hpp"
#include "pool.hpp"

namespace tickwork::redis {

/// The reads of one transaction. Each may be repeated on another session.
class Reader {
 public:
  Reader(const Address& address, Access access) : address_{address}, access_{access} {}

  /// Leaves alone what has been found already.
  void get(Session& session, std::span<const RecordId> ids, std::span<StoredRecord> found);
  std::vector<StoredRecord> scan(Session& session, const Scan& scan);
  std::uint64_t count(Session& session, RecordKind kind) const;
  /// With a `token`, reserves what it returns.
  DueWork due(Session& session, const DueQuery& query, std::string_view token);
  static std::vector<Backlog> backlog(Session& session, TimePoint now, std::uint64_t count_limit);
  static std::vector<RunRecord> history(Session& session, const HistoryQuery& query);

  /// Sets `listing` to where the indexes have a record that was read, or null.
  void find_listing(const Record* record, Listing& listing) const;

 private:
  StoredRecord decode(Session& session, RecordKind kind, const RecordKey& key, ReplyView value);
  void get_from_tables(Session& session, std::span<const RecordId> ids, std::span<StoredRecord> found);
  /// Nothing if the records were too many to come with the queue's members, and have changed since.
  std::optional<DueWork> try_due(Session& session, const DueQuery& query, std::string_view token,
                                 std::size_t most_values);
  std::vector<StoredRecord> scan_table(Session& session, const Scan& scan);
  std::vector<StoredRecord> scan_inbox(Session& session, const Scan& scan) const;
  /// A reply with no elements if the inbox's key has been taken for something else, which must block nothing.
  static Reply ask_inbox(Session& session, const Words& command);

  const Address& address_;
  Access access_;
  std::map<std::pair<RecordKind, RecordKey>, Listing> damaged_;
};

}  // namespace tickwork::redis
