#include "sqlite/row_buffer.hpp"

#include <new>

namespace tickwork::sqlite {

/// A virtual table that needs no CREATE, and so leaves no trace in the file. A statement may name it only once.
struct RowBuffer::Module {
  struct Table : sqlite3_vtab {
    RowBuffer* rows;
    sqlite3_vtab_cursor cursor;
  };

  static RowBuffer& rows_of(sqlite3_vtab_cursor* cursor) { return *static_cast<Table*>(cursor->pVtab)->rows; }

  static int connect(sqlite3* handle, void* rows, int /*count*/, const char* const* /*arguments*/, sqlite3_vtab** table,
                     char** /*error*/) {
    const int result =
        sqlite3_declare_vtab(handle, "CREATE TABLE x (c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11)");
    if (result != SQLITE_OK) return result;
    *table = new (std::nothrow) Table{{}, static_cast<RowBuffer*>(rows), {}};
    return *table ? SQLITE_OK : SQLITE_NOMEM;
  }

  static int column(sqlite3_vtab_cursor* cursor, sqlite3_context* result, int index) {
    const RowBuffer& rows = rows_of(cursor);
    const Cell& cell = rows.cells_[rows.position_ * rows.width_ + static_cast<std::size_t>(index)];
    if (cell.type == Cell::Type::integer) sqlite3_result_int64(result, cell.number);
    if (cell.type == Cell::Type::text) {
      sqlite3_result_text64(result, rows.text_.data() + cell.number, cell.bytes, SQLITE_STATIC, SQLITE_UTF8);
    }
    return SQLITE_OK;
  }

  static sqlite3_module describe() {
    sqlite3_module module{};
    module.xConnect = connect;
    module.xBestIndex = [](sqlite3_vtab*, sqlite3_index_info*) { return SQLITE_OK; };
    module.xDisconnect = [](sqlite3_vtab* table) {
      delete static_cast<Table*>(table);
      return SQLITE_OK;
    };
    module.xOpen = [](sqlite3_vtab* table, sqlite3_vtab_cursor** cursor) {
      *cursor = &static_cast<Table*>(table)->cursor;
      return SQLITE_OK;
    };
    module.xClose = [](sqlite3_vtab_cursor*) { return SQLITE_OK; };
    module.xFilter = [](sqlite3_vtab_cursor* cursor, int, const char*, int, sqlite3_value**) {
      rows_of(cursor).position_ = 0;
      return SQLITE_OK;
    };
    module.xNext = [](sqlite3_vtab_cursor* cursor) {
      ++rows_of(cursor).position_;
      return SQLITE_OK;
    };
    module.xEof = [](sqlite3_vtab_cursor* cursor) { return rows_of(cursor).position_ < rows_of(cursor).size_ ? 0 : 1; };
    module.xColumn = column;
    module.xRowid = [](sqlite3_vtab_cursor* cursor, sqlite3_int64* id) {
      *id = static_cast<sqlite3_int64>(rows_of(cursor).position_);
      return SQLITE_OK;
    };
    return module;
  }
};

int RowBuffer::offer_to(sqlite3* handle) {
  static const sqlite3_module module = Module::describe();
  return sqlite3_create_module(handle, "tickwork_given", &module, this);
}

}  // namespace tickwork::sqlite
