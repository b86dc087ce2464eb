#include <cstring>
#include <limits>
#include <new>
#include <ostream>
#include <tickwork/error.hpp>
#include <tickwork/key.hpp>
#include <tickwork/record_key.hpp>

namespace tickwork {

std::string to_string(const Key& key) { return key.group == default_group ? key.name : key.group + '.' + key.name; }

std::ostream& operator<<(std::ostream& out, const Key& key) { return out << to_string(key); }

RecordKey::RecordKey(std::string_view name, std::string_view group) {
  if (name.empty() && group.empty()) return;
  constexpr std::size_t longest = std::numeric_limits<std::uint16_t>::max();
  if (name.size() > longest || group.size() > longest) throw InvalidArgument{"a name or group is too long for a key"};
  const std::size_t size = name.size() + group.size();
  void* memory = ::operator new(sizeof(Text) + size);
  char* characters = static_cast<char*>(memory) + sizeof(Text);
  name.copy(characters, name.size());
  group.copy(characters + name.size(), group.size());
  const auto hash = static_cast<std::uint32_t>(std::hash<std::string_view>{}({characters, size}));
  text_ = new (memory) Text{1, hash, static_cast<std::uint16_t>(name.size()), static_cast<std::uint16_t>(group.size())};
}

void RecordKey::destroy(Text* text) { ::operator delete(text); }

}  // namespace tickwork
