#include <cstring>
#include <new>
#include <ostream>
#include <tickwork/error.hpp>
#include <tickwork/key.hpp>
#include <tickwork/pooled.hpp>
#include <tickwork/record_key.hpp>

namespace tickwork {

std::string to_string(const Key& key) { return key.group == default_group ? key.name : key.group + '.' + key.name; }

std::ostream& operator<<(std::ostream& out, const Key& key) { return out << to_string(key); }

RecordKey::RecordKey(std::string_view name, std::string_view group) {
  if (name.empty() && group.empty()) return;
  if (name.size() >= UINT16_MAX || group.size() >= UINT16_MAX) {
    throw InvalidArgument{"a name or group is too long for a key"};
  }
  const bool is_default = group == default_group;
  const std::string_view spelled = is_default ? "" : group;
  const std::size_t size = name.size() + spelled.size();
  void* memory = detail::allocate_small(sizeof(Text) + size);
  char* characters = static_cast<char*>(memory) + sizeof(Text);
  name.copy(characters, name.size());
  spelled.copy(characters + name.size(), spelled.size());
  const auto hash = static_cast<std::uint32_t>(std::hash<std::string_view>{}({characters, size}));
  text_ = new (memory) Text{1, hash, static_cast<std::uint16_t>(name.size()),
                            is_default ? in_default_group : static_cast<std::uint16_t>(group.size())};
}

bool RecordKey::is_spelled_as(const RecordKey& other) const {
  return text_ && other.text_ && text_->name_size == other.text_->name_size &&
         text_->group_size == other.text_->group_size &&
         std::memcmp(bytes(), other.bytes(), text_->spelled_size()) == 0;
}

void RecordKey::destroy(Text* text) noexcept { detail::free_small(text, sizeof(Text) + text->spelled_size()); }

}  // namespace tickwork
