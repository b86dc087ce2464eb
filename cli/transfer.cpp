// tickwork export and import

#include <fmt/core.h>
#include <unistd.h>

#include <iostream>
#include <sstream>
#include <tickwork/backup.hpp>

#include "files.hpp"
#include "output.hpp"
#include "store.hpp"

namespace tickwork::cli {
namespace {

std::string summary_text(const BackupSummary& summary) {
  return fmt::format("{}, {}, {} and {}", counted(summary.jobs, "job"), counted(summary.triggers, "trigger"),
                     counted(summary.others, "other record"), counted(summary.runs, "run"));
}

void answer_summary(const Call& call, const std::string& verb, const BackupSummary& summary) {
  answer(call, verb + ' ' + summary_text(summary),
         {{"done", verb},
          {"jobs", summary.jobs},
          {"triggers", summary.triggers},
          {"others", summary.others},
          {"runs", summary.runs}});
}

/// Keeps the counts up to date on one line of a terminal, and clears it at the end.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (width_ > 0) std::cerr << '\r' + std::string(width_, ' ') + '\r';
  }

  BackupProgress callback() {
    if (::isatty(STDERR_FILENO) == 0) return {};
    return [this](const BackupSummary& summary) {
      const std::string text = summary_text(summary);
      width_ = std::max(width_, text.size());
      std::cerr << '\r' + text;
    };
  }

 private:
  std::size_t width_ = 0;
};

/// `name` says what `out` writes to.
BackupSummary export_to_stream(JobStore& store, std::ostream& out, const std::string& name) {
  try {
    return export_store(store, out, ProgressLine{}.callback());
  } catch (const Error& error) {
    if (out) throw;
    throw Error{fmt::format("{}: {}", name, error.what())};
  }
}

BackupSummary export_to_standard_output(JobStore& store) {
  if (::isatty(STDOUT_FILENO) == 0) return export_to_stream(store, std::cout, "standard output");
  std::ostringstream part;
  return export_store(store, part, [&](const BackupSummary& /*summary*/) {
    write_raw(safe_json(part.view()));
    part.str({});
  });
}

/// A slip of the hand must not replace the store itself, say.
void refuse_other_file(const std::filesystem::path& path) {
  std::string start(export_signature.size(), '\0');
  if (std::ifstream{path, std::ios::binary}.read(start.data(), std::ssize(start)).gcount() == 0) return;
  if (start != export_signature) throw Error{path.native() + " exists and is not an export, so it is left alone"};
}

BackupSummary export_to_file(JobStore& store, const std::filesystem::path& path) {
  const auto write = [&](const std::filesystem::path& name) {
    std::ofstream file{name, std::ios::binary};
    if (!file) throw_file_error("cannot write", path);
    return export_to_stream(store, file, path.native());
  };
  if (exists(path) && !is_regular_file(path)) return write(path);
  refuse_other_file(path);
  const std::filesystem::path target = weakly_canonical(path);
  ScratchFile scratch{target.native() + '.'};
  BackupSummary summary = write(scratch.path());
  scratch.move_to(target);
  return summary;
}

void export_all(const Call& call) {
  const std::string path = call.value("FILE").value_or("-");
  const auto store = store_of(call, OpenMode::read_only);
  const BackupSummary summary = path == "-" ? export_to_standard_output(*store) : export_to_file(*store, path);
  if (path != "-" && std::filesystem::is_regular_file(path)) answer_summary(call, "exported", summary);
  for (const std::string& message : summary.unreadable) note(message);
  if (!summary.unreadable.empty()) throw Error{"the export lacks " + counted(summary.unreadable.size(), "record")};
}

void import_all(const Call& call) {
  Input input{call.value("FILE").value_or("-")};
  const auto store = store_of(call, OpenMode::create);
  // The import is one transaction, which must not wait for a slow writer.
  input.spool();
  try {
    const BackupSummary summary = import_store(*store, input.stream(), ProgressLine{}.callback());
    answer_summary(call, "imported", summary);
  } catch (const InvalidArgument& error) {
    throw Error{fmt::format("{}, {}; nothing was imported", input.name(), error.what())};
  } catch (const AlreadyExists& error) {
    throw Error{fmt::format("{}; nothing was imported", error.what())};
  }
}

}  // namespace

Subcommand export_subcommand() {
  return {"export",
          "Write the whole store as JSON Lines",
          {{"[FILE]", "", "Where to; by default standard output"}},
          {"export backup.jsonl", "export | gzip > backup.jsonl.gz"},
          export_all};
}

Subcommand import_subcommand() {
  return {"import",
          "Add all of an export to the store, or nothing",
          {{"[FILE]", "", "Where from; by default standard input"}},
          {"import backup.jsonl", "export | tickwork --store postgresql://db/jobs import"},
          import_all};
}

}  // namespace tickwork::cli
