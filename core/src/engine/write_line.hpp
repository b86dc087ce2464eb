#pragma once

#include <semaphore.h>

#include <algorithm>
#include <atomic>
#include <vector>

namespace tickwork::detail {

/// Gathers threads into groups. One leads, and does the work of its whole group; those who arrive meanwhile form the
/// next. A thread that finds no leader pays two atomic steps, and takes no lock.
template <class Work>
class WriteLine {
 public:
  /// Returns when `serve`, on this thread or another, has been called with a group that holds `work`. The group is in
  /// order of arrival. `serve` must not throw.
  void pass(Work& work, const auto& serve) {
    Member self{&work};
    if (!join(self)) return;
    serve(group_);
    // Those who come straight back with more then join the next group, which makes it larger and its cost go further.
    for (Member* follower : followers_) follower->wake();
    hand_over();
  }

 private:
  struct Member {
    Work* work = nullptr;
    Member* ahead = nullptr;
    bool leads = false;
    /// Unlike a condition variable or an atomic's wait, it may be destroyed by the thread that it has just woken.
    sem_t woken{};

    void sleep() {
      while (sem_wait(&woken) != 0) continue;
      sem_destroy(&woken);
    }
    void wake() { sem_post(&woken); }
  };

  /// Returns whether this thread leads. A leader that threw would leave every other waiting for ever.
  bool join(Member& self) noexcept {
    if (!line_.compare_exchange_strong(self.ahead, &leader_)) {
      sem_init(&self.woken, 0, 0);
      while (!line_.compare_exchange_weak(self.ahead, self.ahead ? &self : &leader_)) continue;
    }
    if (!self.ahead) {
      group_.push_back(self.work);
      return true;
    }
    self.sleep();
    if (!self.leads) return false;
    for (Member* member = line_.exchange(&leader_); member != &leader_; member = member->ahead) {
      group_.push_back(member->work);
      if (member != &self) followers_.push_back(member);
    }
    std::ranges::reverse(group_);
    return true;
  }

  void hand_over() {
    group_.clear();
    followers_.clear();
    Member* last = &leader_;
    if (line_.compare_exchange_strong(last, nullptr)) return;
    last->leads = true;
    last->wake();
  }

  /// The last to arrive, from whom `ahead` leads to `leader_`. Null while no one leads.
  std::atomic<Member*> line_ = nullptr;
  Member leader_;

  // The leader's.
  std::vector<Work*> group_;
  std::vector<Member*> followers_;
};

}  // namespace tickwork::detail
