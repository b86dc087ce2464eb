#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/hex.hpp>
#include <boost/container_hash/hash.hpp>
#include <cerrno>
#include <charconv>
#include <istream>
#include <ostream>
#include <set>
#include <system_error>
#include <tickwork/backup.hpp>
#include <tickwork/json.hpp>
#include <tickwork/limits.hpp>
#include <tickwork/record_codec.hpp>
#include <tickwork/text.hpp>

namespace tickwork {
namespace {

constexpr std::size_t lines_per_batch = 1000;
/// A failure may hold the fullest data four times, in which each value counts for a byte at least.
constexpr std::size_t most_line_values = 4 * limits::data_bytes + 100'000;

/// How many lines there are of each kind.
struct LineCounts {
  std::array<std::uint64_t, record_kinds.size()> records{};
  std::uint64_t runs = 0;

  std::uint64_t& of(RecordKind kind) { return records.at(static_cast<std::size_t>(kind)); }

  JobData to_data() {
    JobData data{{"run", runs}};
    for (const RecordKind kind : record_kinds) {
      if (kind != RecordKind::node) data.set(std::string{to_string(kind)}, of(kind));
    }
    return data;
  }

  BackupSummary summary() {
    BackupSummary summary{
        .jobs = of(RecordKind::job), .triggers = of(RecordKind::trigger), .runs = runs, .unreadable{}};
    for (const std::uint64_t count : records) summary.others += count;
    summary.others -= summary.jobs + summary.triggers;
    return summary;
  }
};

/// Calls `visit` with each page of records. Returns a digest of their keys and versions.
std::size_t walk_store(Transaction& transaction, const auto& visit) {
  std::size_t digest = 0;
  for (const RecordKind kind : record_kinds) {
    if (kind == RecordKind::node) continue;
    for (Scan scan{.kind = kind, .limit = lines_per_batch};;) {
      std::vector<StoredRecord> page = transaction.scan(scan);
      if (page.empty()) break;
      scan.after = page.back().record->key();
      // Like nodes, these belong to the schedulers that use the store, and each start writes them again.
      std::erase_if(page, [&](const StoredRecord& stored) {
        return kind == RecordKind::gate && stored.record->key().group() == retention_group;
      });
      for (const StoredRecord& stored : page) {
        boost::hash_combine(digest, stored.record->key().hash());
        boost::hash_combine(digest, stored.version);
      }
      visit(page);
    }
  }
  return digest;
}

class Exporter {
 public:
  Exporter(std::ostream& out, const BackupProgress& progress) : out_{out}, progress_{progress} {}

  BackupSummary run(JobStore& store) && {
    text_ = fmt::format("{}{}}}\n", export_signature, format_version);
    const auto transaction = store.begin(Access::read);
    const std::size_t digest = walk_store(*transaction, [&](const std::vector<StoredRecord>& page) {
      for (const StoredRecord& stored : page) add(*stored.record);
      flush();
    });
    add_history(*transaction);
    // If a second look finds the same, there was a moment between the two at which all of it held.
    if (walk_store(*transaction, [](const auto& /*page*/) {}) != digest) {
      throw StoreUnavailable{store.name() +
                             " changed during the export and has no snapshots: stop its schedulers, and export again"};
    }
    text_ += to_json(JobData{{"end", counts_.to_data()}}) + '\n';
    flush();
    BackupSummary summary = counts_.summary();
    summary.unreadable = std::move(unreadable_);
    return summary;
  }

 private:
  void add(const Record& record) {
    if (record.is_damaged()) {
      unreadable_.push_back(fmt::format("{} \"{}\" cannot be read: {}", to_string(record.kind()),
                                        printable(record.key().name()),
                                        static_cast<const DamagedRecord&>(record).reason));
      return;
    }
    ++counts_.of(record.kind());
    text_ += R"({"kind":)";
    append_json_string(text_, to_string(record.kind()));
    add_text("group", record.key().group());
    add_text("name", record.key().name());
    const EncodedRecord encoded = codec_.encode(record);
    if (!encoded.definition.empty()) (text_ += R"(,"definition":)") += encoded.definition;
    if (record.kind() != RecordKind::request) {
      (text_ += R"(,"state":)") += encoded.state;
    } else if (is_utf8(encoded.state)) {
      add_text("text", encoded.state);
    } else {
      add_text("hex", boost::algorithm::hex(std::string{encoded.state}));
    }
    text_ += "}\n";
  }

  void add_text(std::string_view field, std::string_view text) {
    ((text_ += ",\"") += field) += "\":";
    append_json_string(text_, text);
  }

  void add_history(Transaction& transaction) {
    for (HistoryQuery query{.oldest_first = true, .limit = lines_per_batch};;) {
      const std::vector<RunRecord> page = transaction.history(query);
      if (page.empty()) return;
      for (const RunRecord& run : page) ((text_ += R"({"kind":"run","state":)") += codec_.encode_run(run)) += "}\n";
      counts_.runs += page.size();
      query.after = page.back().id;
      flush();
    }
  }

  void flush() {
    errno = 0;
    if (!(out_ << text_ << std::flush)) {
      const int cause = errno;
      throw Error{"the export cannot be written" + (cause == 0 ? "" : ": " + std::generic_category().message(cause))};
    }
    text_.clear();
    if (progress_) progress_(counts_.summary());
  }

  std::ostream& out_;
  const BackupProgress& progress_;
  RecordCodec codec_;
  std::string text_;
  LineCounts counts_;
  std::vector<std::string> unreadable_;
};

class Importer {
 public:
  Importer(std::istream& in, const BackupProgress& progress) : in_{in}, progress_{progress} {}

  BackupSummary run(JobStore& store) && {
    naming_the_line([&] { read_header(); });
    store.load([&](Batch& batch) {
      if (ended_) return false;
      naming_the_line([&] { fill(batch); });
      batch.id_floor = highest_id_;
      if (progress_) progress_(counts_.summary());
      return true;
    });
    return counts_.summary();
  }

 private:
  void naming_the_line(const auto& read) {
    try {
      read();
    } catch (const Error& error) {
      throw InvalidArgument{fmt::format("line {}: {}", line_number_, error.what())};
    }
  }

  /// Returns false at the end of the input.
  bool read_line() {
    ++line_number_;
    line_.clear();
    for (std::array<char, 4096> part;; in_.clear()) {
      in_.getline(part.data(), part.size());
      if (in_.bad()) throw Error{"the file cannot be read"};
      line_.append(part.data(), static_cast<std::size_t>(in_.gcount()) - (in_.good() ? 1 : 0));
      if (line_.size() > max_export_line_bytes) break;
      if (in_.good() || in_.eof()) return in_.good() || !line_.empty();
    }
    throw InvalidArgument{fmt::format("it is longer than {} bytes", max_export_line_bytes)};
  }

  std::optional<JobData> read_object() {
    while (read_line()) {
      if (line_.find('\0') != std::string::npos) throw InvalidArgument{"it has a NUL byte; an export is UTF-8 text"};
      if (line_.find_first_not_of(" \t\r") == std::string::npos) continue;
      return parse_bounded_json(line_, most_line_values).as<JobData>("a line");
    }
    return std::nullopt;
  }

  void read_header() {
    const auto header = read_object();
    if (!header || !header->contains("tickwork_export")) {
      throw InvalidArgument{fmt::format("this is not a Tickwork export, which starts with {}", export_signature)};
    }
    if (const int version = header->get<int>("tickwork_export"); version != format_version) {
      throw InvalidArgument{fmt::format("the format is {}, and this program reads {}", version, format_version)};
    }
  }

  void fill(Batch& batch) {
    while (!ended_ && batch.changes.size() + batch.runs.size() < lines_per_batch) {
      const auto line = read_object();
      if (!line) throw InvalidArgument{"the file ends before its last line, so it was cut short"};
      if (line->contains("end")) {
        read_end(line->get<JobData>("end"));
      } else if (const auto kind = line->get<std::string>("kind"); kind == "run") {
        add_run(batch, *line);
      } else {
        add_record(batch, kind_named(kind), *line);
      }
    }
  }

  void read_end(const JobData& stated) {
    for (const auto& [kind, count] : counts_.to_data()) {
      if (stated.get<Value>(kind) == count) continue;
      throw InvalidArgument{fmt::format("it counts {} lines of kind \"{}\", but the file has {}",
                                        to_json(stated.get<Value>(kind)), kind, to_json(count))};
    }
    if (read_object()) throw InvalidArgument{"it comes after the last line of the export"};
    ended_ = true;
  }

  static RecordKind kind_named(std::string_view name) {
    for (const RecordKind kind : record_kinds) {
      if (to_string(kind) == name && kind != RecordKind::node) return kind;
    }
    throw InvalidArgument{fmt::format("\"{}\" is not a kind of record", excerpt(name))};
  }

  void add_run(Batch& batch, const JobData& line) {
    auto run = codec_.decode_run(0, to_json(line.get<JobData>("state")));
    if (!run) throw InvalidArgument{"its \"state\" is not that of a run"};
    note_ids(*run);
    batch.runs.push_back(std::move(*run));
    ++counts_.runs;
  }

  static std::string state_of(RecordKind kind, const JobData& line) {
    if (kind != RecordKind::request) return to_json(line.get<JobData>("state"));
    if (!line.contains("hex")) return line.get<std::string>("text");
    try {
      return boost::algorithm::unhex(line.get<std::string>("hex"));
    } catch (const boost::algorithm::hex_decode_error&) {
      throw InvalidArgument{"its \"hex\" is not pairs of hexadecimal digits"};
    }
  }

  void add_record(Batch& batch, RecordKind kind, const JobData& line) {
    // Each store numbers its own inbox. The prefix keeps imported requests clear of that, and ahead of it.
    const std::string name = (kind == RecordKind::request ? "0-" : "") + line.get<std::string>("name");
    const auto group = line.get<std::string>("group");
    check_name("its \"name\"", name);
    // A job's gate has the job's group behind a prefix.
    const std::size_t prefix = kind == RecordKind::gate && group.starts_with("job:") ? 4 : 0;
    if (!group.empty() || kind == RecordKind::job || kind == RecordKind::trigger) {
      check_name("its \"group\"", std::string_view{group}.substr(prefix));
    }
    const std::string definition = line.contains("definition") ? to_json(line.get<JobData>("definition")) : "";
    const Ref<const Record> record = codec_.decode(kind, RecordKey{name, group}, {definition, state_of(kind, line)});
    if (record->is_damaged()) throw InvalidArgument{static_cast<const DamagedRecord&>(*record).reason};

    check_data(*record);
    if (kind == RecordKind::firing) note_claim(batch, static_cast<const FiringRecord&>(*record));
    if (kind == RecordKind::failure) note_ids(static_cast<const FailureRecord&>(*record).last_run);
    if (kind == RecordKind::rejection) note_id(record->key());
    batch.changes.push_back({{kind, record->key()}, {}, record});
    ++counts_.of(kind);
  }

  static void check_data(const Record& record) {
    if (const auto* job = dynamic_cast<const JobRecord*>(&record)) {
      check_size("the job's data", job->data);
      check_size("the job's saved data", job->saved);
    } else if (const auto* trigger = dynamic_cast<const TriggerRecord*>(&record)) {
      // A follow-up's is the scheduler's own, and wraps a whole result.
      if (!trigger->data.contains("previous")) check_size("the trigger's data", trigger->data);
    }
  }

  /// A claim comes with a node that is long dead, so that the firing rules end it and free its gates.
  void note_claim(Batch& batch, const FiringRecord& firing) {
    note_id(firing.key());
    note_id(firing.fencing_number);
    if (!firing.node || !dead_nodes_.insert(firing.node).second) return;
    const auto node = make_ref<NodeRecord>(firing.node);
    node->scheduler_name = "imported";
    node->threads = 1;
    node->lease = Duration{1};
    batch.changes.push_back({{RecordKind::node, firing.node}, {}, node});
  }

  void note_ids(const RunRecord& run) {
    note_id(run.fire_id);
    note_id(run.fencing_number);
  }

  void note_id(const RecordKey& key) {
    const std::string_view digits = key.name();
    std::uint64_t id = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), id, 16).ptr == digits.data() + digits.size()) {
      note_id(id);
    }
  }

  void note_id(std::uint64_t id) {
    if (id > INT64_MAX / 2) throw InvalidArgument{"it has an id that is out of range"};
    highest_id_ = std::max(highest_id_, id);
  }

  std::istream& in_;
  const BackupProgress& progress_;
  RecordCodec codec_;
  std::string line_;
  std::uint64_t line_number_ = 0;
  LineCounts counts_;
  /// It starts above the ids that no line shows, such as those of runs that the history has dropped.
  std::uint64_t highest_id_ = first_id();
  std::set<RecordKey> dead_nodes_;
  bool ended_ = false;
};

}  // namespace

BackupSummary export_store(JobStore& store, std::ostream& out, const BackupProgress& progress) {
  return Exporter{out, progress}.run(store);
}

BackupSummary import_store(JobStore& store, std::istream& in, const BackupProgress& progress) {
  if (!in) throw InvalidArgument{"the file cannot be read"};
  return Importer{in, progress}.run(store);
}

}  // namespace tickwork
