// Reading a crontab's text.

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/crc.hpp>
#include <cctype>
#include <charconv>
#include <tickwork/cron_trigger.hpp>
#include <tickwork/crontab.hpp>
#include <tickwork/limits.hpp>
#include <tickwork/parse_time.hpp>
#include <tickwork/text.hpp>

namespace tickwork {
namespace {

constexpr std::string_view blanks = " \t";

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// Takes the first word off `text`, and the blanks after it.
std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of(blanks));
  text.remove_prefix(std::min(text.find_first_not_of(blanks, word.size()), text.size()));
  return word;
}

bool starts_with_quote(std::string_view text) { return text.starts_with('"') || text.starts_with('\''); }

struct Setting {
  std::string name;
  std::string value;
};

/// None if the line is not of the form `name = value`.
std::optional<Setting> read_setting(std::string_view line) {
  const bool quoted = starts_with_quote(line);
  const std::size_t end = quoted ? line.find(line.front(), 1) : line.find_first_of(" \t=");
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view name = quoted ? line.substr(1, end - 1) : line.substr(0, end);
  const std::string_view rest = trimmed(line.substr(quoted ? end + 1 : end));
  if (!rest.starts_with('=')) return std::nullopt;
  if (name.empty() || name.find('=') != std::string_view::npos) {
    throw InvalidArgument{"a setting needs a name, with no = in it"};
  }
  std::string_view value = trimmed(rest.substr(1));
  if (starts_with_quote(value)) {
    if (value.size() < 2 || value.back() != value.front()) {
      throw InvalidArgument{printable(name) + ": a value that starts with a quote must end with the same quote"};
    }
    value = value.substr(1, value.size() - 2);
  }
  return Setting{std::string{name}, std::string{value}};
}

/// The first bare % ends the command, and the later ones end lines of its input.
std::pair<std::string, std::string> split_at_percent(std::string_view text) {
  std::string joined;
  bool escaped = false;
  for (const char character : text) {
    if (character == '%' && escaped) {
      joined.back() = '%';
    } else {
      joined += character == '%' ? '\n' : character;
    }
    escaped = !escaped && character == '\\';
  }
  const std::size_t end = std::min(joined.find('\n'), joined.size());
  std::string input = joined.substr(std::min(end + 1, joined.size()));
  if (!input.empty() && !input.ends_with('\n')) input += '\n';
  joined.resize(end);
  return {std::move(joined), std::move(input)};
}

/// The program's name, fit to be typed as part of a job's.
std::string slug_of(std::string_view command) {
  std::string_view word = take_word(command);
  while (word.find('=') != std::string_view::npos) word = take_word(command);
  std::string slug;
  for (const char character : word.substr(word.rfind('/') + 1, 24)) {
    const auto byte = static_cast<unsigned char>(character);
    if (byte < 0x80 && (std::isalnum(byte) != 0 || byte == '_' || byte == '-' || byte == '.')) slug += character;
  }
  return slug.empty() ? "line" : slug;
}

std::optional<bool> read_yes_or_no(std::string_view text) {
  const auto is = [&](const char* word) { return boost::iequals(text, word); };
  if (is("yes") || is("true") || is("on") || is("1")) return true;
  if (is("no") || is("false") || is("off") || is("0")) return false;
  return std::nullopt;
}

/// None lets runs overlap.
std::optional<IfRunning> read_overlap(std::string_view text) {
  if (text.empty() || boost::iequals(text, "allow")) return std::nullopt;
  if (boost::iequals(text, "skip")) return IfRunning::skip;
  if (boost::iequals(text, "wait")) return IfRunning::wait;
  if (boost::iequals(text, "stop_previous")) return IfRunning::stop_previous;
  throw InvalidArgument{fmt::format("\"{}\" is not allow, skip, wait or stop_previous", printable(text))};
}

/// Reads lines from the top down, and remembers the settings so far.
class LineReader {
 public:
  /// Throws InvalidArgument. Adds to `warnings`.
  std::optional<CrontabEntry> read(std::string_view line) {
    if (line.size() > Crontab::max_line_bytes) {
      throw InvalidArgument{
          fmt::format("the line has {} bytes; the limit is {}", line.size(), Crontab::max_line_bytes)};
    }
    line.remove_prefix(std::min(line.find_first_not_of(blanks), line.size()));
    if (line.empty() || line.starts_with('#')) return std::nullopt;
    if (!is_utf8(line)) throw InvalidArgument{"the line is not UTF-8; save the file in that encoding"};
    const auto setting = read_setting(line);
    if (!setting) return read_entry(line);
    try {
      set(*setting);
    } catch (const InvalidArgument& error) {
      throw InvalidArgument{fmt::format("{}: {}", printable(setting->name), error.what())};
    }
    return std::nullopt;
  }

  std::vector<std::string> warnings;

 private:
  void set(const Setting& setting) {
    const auto& [name, value] = setting;
    if (name == "LOGNAME") return warnings.push_back(name + " cannot be changed, so this is ignored");
    if (name == "CRON_TZ") zone_ = value.empty() ? std::nullopt : std::optional{TimeZone{value}};
    if (name == "RANDOM_DELAY") set_random_delay(value);
    if (name.starts_with("TICKWORK_")) set_own(setting);
    const Value* old = environment_.find(name);
    const std::size_t bytes =
        settings_bytes_ + value.size() + (old ? 0 : name.size()) - (old ? old->as<std::string>().size() : 0);
    if (bytes > Crontab::max_line_bytes || (!old && environment_.size() == Crontab::max_settings)) {
      throw InvalidArgument{fmt::format("a crontab may set {} variables, of {} bytes together", Crontab::max_settings,
                                        Crontab::max_line_bytes)};
    }
    settings_bytes_ = bytes;
    environment_.set(name, value);
  }

  void set_own(const Setting& setting) {
    const auto& [name, value] = setting;
    if (name == "TICKWORK_CATCH_UP") {
      const std::optional<bool> answer = value.empty() ? false : read_yes_or_no(value);
      if (!answer) throw InvalidArgument{fmt::format("\"{}\" is not yes or no", printable(value))};
      catches_up_ = *answer;
    } else if (name == "TICKWORK_TIMEOUT") {
      timeout_ = value.empty() ? std::nullopt : std::optional<AnyDuration>{parse_duration(value)};
      if (timeout_ && timeout_->get() <= Duration::zero()) throw InvalidArgument{"it must be positive, or empty"};
    } else if (name == "TICKWORK_OVERLAP") {
      if_running_ = read_overlap(value);
    } else if (name != "TICKWORK_STORE" && name != "TICKWORK_TOKEN") {
      warnings.push_back(
          printable(name) +
          " is only a variable; the settings are TICKWORK_CATCH_UP, TICKWORK_TIMEOUT and TICKWORK_OVERLAP");
    }
  }

  void set_random_delay(std::string_view text) {
    int minutes = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), minutes);
    const bool valid = error == std::errc{} && end == text.data() + text.size() && minutes >= 0 && minutes <= 24 * 60;
    if (!valid && !text.empty()) warnings.emplace_back("RANDOM_DELAY is not from 0 to 1440 minutes, so it is ignored");
    random_delay_ = std::chrono::minutes{valid ? minutes : 0};
  }

  static std::string take_times(std::string_view& line) {
    if (line.starts_with('@')) return std::string{take_word(line)};
    std::string times;
    for (const char* field : {"minute", "hour", "day of month", "month", "day of week"}) {
      if (line.empty()) {
        throw InvalidArgument{
            fmt::format("the {} field is missing: a line is five time fields and a command, or NAME=value", field)};
      }
      times += times.empty() ? "" : " ";
      times += take_word(line);
    }
    return times;
  }

  CrontabEntry read_entry(std::string_view line) {
    // In cronie, a leading hyphen only keeps the command out of the system log.
    if (line.size() > 1 && line[0] == '-' && blanks.find(line[1]) == std::string_view::npos) line.remove_prefix(1);
    const std::string times = take_times(line);
    const std::string written = fmt::format("{} {}", times, trimmed(line));
    boost::crc_32_type digest;
    digest.process_bytes(written.data(), written.size());

    CrontabEntry entry;
    entry.at_start = boost::iequals(times, "@reboot");
    if (!entry.at_start) entry.trigger = read_times(times, digest.checksum());

    std::string_view after_option = line;
    const bool mail_only_failures = take_word(after_option) == "-n";
    auto [command, input] = split_at_percent(mail_only_failures ? after_option : line);
    if (trimmed(command).empty()) throw InvalidArgument{"the command is missing after the time fields"};
    const std::string shell = environment_.get_or<std::string>("SHELL", {});
    entry.job = command_job(fmt::format("{}-{:08x}", slug_of(command), digest.checksum()),
                            {.arguments = {shell.empty() ? "/bin/sh" : shell, "-c", command},
                             .environment = environment_,
                             .input = std::move(input),
                             .like_cron = true,
                             .mail_only_failures = mail_only_failures});
    entry.job.description = to_utf8(written, limits::description_bytes);
    entry.job.timeout = timeout_;
    entry.job.non_concurrent = if_running_.has_value();
    entry.job.if_running = if_running_.value_or(IfRunning::wait);
    check_job(entry.job);
    return entry;
  }

  std::optional<Trigger> read_times(std::string_view times, std::uint64_t seed) {
    auto [expression, doubts] = CronExpression::from_crontab(times, seed);
    std::ranges::move(doubts, std::back_inserter(warnings));
    if (!expression.can_fire()) {
      warnings.emplace_back("the line can never fire, because no date and time matches it");
      return std::nullopt;
    }
    const Trigger trigger = CronTrigger{std::move(expression), zone_ ? *zone_ : TimeZone{}}.on_misfire(
        catches_up_ ? MisfirePolicy::run_once : MisfirePolicy::skip);
    return random_delay_ > Duration::zero() ? trigger.with_jitter(random_delay_) : trigger;
  }

  JobData environment_;
  std::size_t settings_bytes_ = 0;
  std::optional<TimeZone> zone_;
  Duration random_delay_{};
  bool catches_up_ = false;
  std::optional<AnyDuration> timeout_;
  std::optional<IfRunning> if_running_;
};

std::vector<std::string_view> lines_of(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  // A carriage return inside a line may be part of a command, unless it is the only line end there is.
  const char line_end = text.find('\n') == std::string_view::npos ? '\r' : '\n';
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find(line_end));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    lines.push_back(line.substr(0, line.find_last_not_of('\r') + 1));
  }
  return lines;
}

}  // namespace

Crontab::Crontab(std::string text, std::string_view source) : text_{std::move(text)} {
  constexpr std::size_t most_errors = 20;
  const std::string file = printable(source);
  if (text_.size() > max_bytes) throw InvalidArgument{fmt::format("{}: a crontab may have {} bytes", file, max_bytes)};
  if (const std::size_t nul = text_.find('\0'); nul != std::string::npos) {
    throw InvalidArgument{fmt::format("{}:{}: there is a NUL byte; save the file as UTF-8 text, and not as UTF-16",
                                      file, std::ranges::count(std::string_view{text_}.substr(0, nul), '\n') + 1)};
  }

  LineReader reader;
  std::vector<std::string> errors;
  std::size_t number = 0;
  for (const std::string_view line : lines_of(text_)) {
    ++number;
    try {
      if (auto entry = reader.read(line)) entries_.emplace_back(std::move(*entry)).line = number;
      if (entries_.size() > max_entries)
        throw InvalidArgument{fmt::format("a crontab may have {} commands", max_entries)};
    } catch (const InvalidArgument& error) {
      errors.push_back(fmt::format("{}:{}: {}", file, number, error.what()));
    }
    for (const std::string& warning : std::exchange(reader.warnings, {})) {
      warnings_.push_back(fmt::format("{}:{}: {}", file, number, warning));
    }
    if (errors.size() == most_errors || entries_.size() > max_entries) break;
  }
  if (!errors.empty()) throw InvalidArgument{fmt::format("{}", fmt::join(errors, "\n"))};
}

}  // namespace tickwork
