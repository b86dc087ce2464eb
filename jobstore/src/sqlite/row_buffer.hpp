#pragma once

#include <sqlite3.h>

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tickwork/time.hpp>
#include <vector>

namespace tickwork::sqlite {

/// Rows in memory, which one connection's SQL reads as the table `tickwork_given`, with the columns c0 to c11. One
/// statement then does the work of hundreds, whose starting and ending would cost as much as the work itself.
class RowBuffer {
 public:
  /// The connection must be closed before this is destroyed. Returns SQLite's result code.
  int offer_to(sqlite3* handle);

  /// Copies the values. All rows must have the same number.
  template <class... Values>
  void add(const Values&... values) {
    width_ = sizeof...(values);
    (add_cell(values), ...);
    ++size_;
  }
  void clear() {
    cells_.clear();
    text_.clear();
    size_ = 0;
  }

  bool empty() const { return size_ == 0; }
  /// More would no longer stay in the processor's cache.
  bool is_full() const { return size_ >= 512 || text_.size() >= 256 * std::size_t{1024}; }
  /// The row that a statement read last.
  std::size_t position() const { return position_; }

 private:
  struct Module;
  struct Cell {
    enum class Type : std::uint8_t { null, integer, text };
    Type type = Type::null;
    /// For text, where it starts in `text_`.
    std::int64_t number = 0;
    std::size_t bytes = 0;
  };

  void add_cell(std::integral auto number) {
    cells_.push_back({Cell::Type::integer, static_cast<std::int64_t>(number)});
  }
  void add_cell(TimePoint time) { add_cell(time.time_since_epoch().count()); }
  void add_cell(std::string_view text) {
    cells_.push_back({Cell::Type::text, std::ssize(text_), text.size()});
    text_ += text;
  }
  template <class T>
  void add_cell(const std::optional<T>& value) {
    value ? add_cell(*value) : cells_.push_back({});
  }

  std::vector<Cell> cells_;
  std::string text_;
  std::size_t width_ = 0;
  std::size_t size_ = 0;
  std::size_t position_ = 0;
};

}  // namespace tickwork::sqlite
