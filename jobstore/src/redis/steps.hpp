#pragma once

#include <array>
#include <map>
#include <string>
#include <tickwork/job_store.hpp>

#include "connection.hpp"
#include "layout.hpp"

namespace tickwork::redis {

/// Turns changes into the steps of commit_script(): a few commands with many arguments each.
class Steps {
 public:
  /// `version` is given to every record that is written.
  Steps(RecordCodec& codec, Version version) : codec_{codec}, version_{version_text(version)} {}

  /// `listed` is where the indexes have the record now.
  void add(const Change& change, const Listing& listed);
  void add(const RunRecord& run);
  void append_to(Words& out) const;

 private:
  /// The arguments of one command, in pieces that fit on Lua's stack.
  class Pieces {
   public:
    /// Where the arguments for one more item go.
    Words& next();
    const std::vector<Words>& all() const { return pieces_; }

   private:
    std::vector<Words> pieces_;
  };
  struct SortedSet {
    Pieces added;
    Pieces removed;
  };
  struct Table {
    Pieces checked;
    /// For each piece of `checked`, the versions that it must find.
    std::vector<std::string> versions;
    Pieces written;
    Pieces erased;
    SortedSet keys;
    SortedSet owners;
    SortedSet calendars;
  };

  void expect(Table& table, Version version);
  void relist(SortedSet& index, const std::string& before, const std::string& after);
  void requeue(RecordKind kind, const Listing& before, const Listing& after);

  RecordCodec& codec_;
  std::string version_;
  std::array<Table, record_kinds.size()> tables_;
  std::map<std::string, SortedSet> queues_;
  Pieces checked_entries_;
  Pieces erased_entries_;
  Pieces runs_;
  /// The key of the change in hand, and room to work in.
  std::string key_;
  std::string text_;
};

}  // namespace tickwork::redis
