#include <fmt/core.h>

#include <boost/json/basic_parser_impl.hpp>
#include <charconv>
#include <tickwork/json.hpp>
#include <tickwork/limits.hpp>

namespace tickwork {
namespace {

/// Builds a Value from the parser's events. Finished names and values wait on stacks for their container's end.
class ValueBuilder {
 public:
  using ErrorCode = boost::json::error_code;
  using Text = boost::json::string_view;

  static constexpr std::size_t max_object_size = std::string::npos;
  static constexpr std::size_t max_array_size = std::string::npos;
  static constexpr std::size_t max_key_size = std::string::npos;
  static constexpr std::size_t max_string_size = std::string::npos;

  explicit ValueBuilder(std::size_t most_values) : most_values_{most_values} {
    constexpr std::size_t usual_width = 16;
    values_.reserve(usual_width);
    names_.reserve(usual_width);
  }

  Value take() { return std::move(values_.back()); }

  static bool on_document_begin(ErrorCode&) { return true; }
  static bool on_document_end(ErrorCode&) { return true; }
  static bool on_object_begin(ErrorCode&) { return true; }
  static bool on_array_begin(ErrorCode&) { return true; }
  static bool on_comment_part(Text, ErrorCode&) { return true; }
  static bool on_comment(Text, ErrorCode&) { return true; }

  bool on_object_end(std::size_t size, ErrorCode&) {
    const std::size_t first_name = names_.size() - size;
    const std::size_t first_value = values_.size() - size;
    std::vector<JobData::Entry> entries;
    entries.reserve(size);
    for (std::size_t i = 0; i < size; ++i) {
      entries.emplace_back(std::move(names_[first_name + i]), std::move(values_[first_value + i]));
    }
    names_.resize(first_name);
    values_.resize(first_value);
    return push(JobData{std::move(entries)});
  }

  bool on_array_end(std::size_t size, ErrorCode&) {
    const auto first = values_.end() - static_cast<std::ptrdiff_t>(size);
    Value::Array items(std::make_move_iterator(first), std::make_move_iterator(values_.end()));
    values_.erase(first, values_.end());
    return push(std::move(items));
  }

  bool on_key_part(Text part, std::size_t, ErrorCode&) { return keep(part); }
  bool on_string_part(Text part, std::size_t, ErrorCode&) { return keep(part); }
  bool on_key(Text last, std::size_t, ErrorCode&) {
    names_.push_back(whole(last));
    return true;
  }
  bool on_string(Text last, std::size_t, ErrorCode&) { return push(whole(last)); }

  // The input comes in one piece, and so does every number.
  static bool on_number_part(Text, ErrorCode&) { return true; }
  bool on_int64(std::int64_t number, Text, ErrorCode&) { return push(number); }
  bool on_uint64(std::uint64_t number, Text, ErrorCode&) { return push(number); }
  // Boost's own conversion can be one bit off.
  bool on_double(double, Text text, ErrorCode& error) {
    double number = 0;
    if (std::from_chars(text.begin(), text.end(), number).ec == std::errc{}) return push(number);
    error = boost::json::error::exponent_overflow;
    return false;
  }
  bool on_bool(bool truth, ErrorCode&) { return push(truth); }
  bool on_null(ErrorCode&) { return push(nullptr); }

 private:
  template <class T>
  bool push(T&& value) {
    if (++value_count_ > most_values_) refuse_more_values();
    values_.emplace_back(std::forward<T>(value));
    return true;
  }

  [[noreturn]] void refuse_more_values() const {
    throw InvalidArgument{fmt::format("the JSON has more than the limit of {} values", most_values_)};
  }

  bool keep(Text part) {
    parts_.append(part.data(), part.size());
    return true;
  }

  std::string whole(Text last) {
    if (parts_.empty()) return {last.data(), last.size()};
    keep(last);
    return std::exchange(parts_, {});
  }

  std::size_t most_values_;
  std::size_t value_count_ = 0;
  std::vector<Value> values_;
  std::vector<std::string> names_;
  std::string parts_;
};

}  // namespace

Value parse_json(std::string_view text) { return parse_bounded_json(text, SIZE_MAX); }

Value parse_bounded_json(std::string_view text, std::size_t most_values) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  constexpr std::size_t wrapper_depth = 16;
  boost::json::parse_options options;
  options.max_depth = limits::data_depth + wrapper_depth;
  boost::json::basic_parser<ValueBuilder> parser{options, most_values};

  std::size_t offset = text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
  boost::json::error_code error;
  offset += parser.write_some(false, text.data() + offset, text.size() - offset, error);
  if (!error && offset < text.size()) error = boost::json::error::extra_data;
  if (error) throw InvalidArgument{fmt::format("bad JSON at offset {}: {}", offset, error.message())};
  return parser.handler().take();
}

}  // namespace tickwork
