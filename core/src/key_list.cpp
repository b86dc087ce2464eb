#include <algorithm>
#include <memory>
#include <tickwork/key_list.hpp>
#include <tickwork/pooled.hpp>

namespace tickwork {
namespace {

std::size_t bytes_for_keys(std::size_t count) { return sizeof(std::size_t) + count * sizeof(RecordKey); }

}  // namespace

KeyList::KeyList(std::span<const RecordKey> first, std::span<const RecordKey> second) {
  const std::size_t count = first.size() + second.size();
  if (count == 0) return;
  size_ = new (detail::allocate_small(bytes_for_keys(count))) std::size_t{count};
  auto* rest = std::uninitialized_copy(first.begin(), first.end(), reinterpret_cast<RecordKey*>(size_ + 1));
  std::uninitialized_copy(second.begin(), second.end(), rest);
}

void KeyList::destroy() noexcept {
  std::destroy(begin(), end());
  detail::free_small(size_, bytes_for_keys(*size_));
}

bool KeyList::contains(const RecordKey& key) const { return std::ranges::find(*this, key) != end(); }

void KeyList::erase(const RecordKey& key) {
  const RecordKey* found = std::ranges::find(*this, key);
  if (found != end()) *this = KeyList(std::span{begin(), found}, std::span{found + 1, end()});
}

bool operator==(const KeyList& a, const KeyList& b) { return std::ranges::equal(a, b); }

}  // namespace tickwork
