#pragma once

#include <list>
#include <mutex>
#include <tickwork/job_store.hpp>

namespace tickwork::detail {

/// Values that are listed for as long as their Registration lives, which may be longer than the store does.
template <class Value>
class Roster : public std::enable_shared_from_this<Roster<Value>> {
 public:
  std::unique_ptr<Registration> add(const Value& value) {
    return std::make_unique<Listing>(this->shared_from_this(), value);
  }

  /// No Registration ends during the call.
  void for_each(const auto& visit) {
    const std::lock_guard lock{mutex_};
    for (const Value& value : values_) visit(value);
  }

 private:
  class Listing final : public Registration {
   public:
    Listing(std::shared_ptr<Roster> roster, const Value& value) : roster_{std::move(roster)} {
      const std::lock_guard lock{roster_->mutex_};
      position_ = roster_->values_.insert(roster_->values_.end(), value);
    }
    ~Listing() override {
      const std::lock_guard lock{roster_->mutex_};
      roster_->values_.erase(position_);
    }

   private:
    std::shared_ptr<Roster> roster_;
    typename std::list<Value>::iterator position_;
  };

  std::mutex mutex_;
  std::list<Value> values_;
};

using Watchers = Roster<std::function<void(const Hint&)>>;

}  // namespace tickwork::detail
