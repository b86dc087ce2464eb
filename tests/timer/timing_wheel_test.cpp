#include "timing_wheel.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <vector>

namespace tickwork::detail {
namespace {

static_assert(sizeof(TimeHook) <= 24);

/// Does the same random things to a queue and to a sorted list, in which equal times keep their order of arrival.
class TimeQueueModel : public testing::TestWithParam<unsigned> {
 protected:
  std::uint64_t below(std::uint64_t bound) { return random_() % bound; }

  /// Near `now_` at any scale, or a time that is queued already.
  Duration any_time() {
    if (const TimeHook& other = hooks_[below(hooks_.size())]; other.is_queued() && below(3) == 0) return other.time();
    const Duration offset{static_cast<Duration::rep>(below(std::uint64_t{1} << below(scale_)))};
    return std::clamp(below(5) == 0 ? now_ - offset : now_ + offset, earliest_time.time_since_epoch(),
                      latest_time.time_since_epoch());
  }

  void push_or_erase() {
    TimeHook& hook = hooks_[below(hooks_.size())];
    if (hook.is_queued()) {
      queue_.erase(hook);
      model_.erase(std::find_if(model_.lower_bound(hook.time()), model_.end(),
                                [&](const auto& entry) { return entry.second == &hook; }));
    } else {
      hook.set_time(any_time());
      queue_.push(hook);
      model_.emplace(hook.time(), &hook);
    }
  }

  void take_due(std::uint64_t most) {
    for (; most > 0; --most) {
      TimeHook* expected = !model_.empty() && model_.begin()->first <= now_ ? model_.begin()->second : nullptr;
      ASSERT_EQ(queue_.front(now_), expected);
      if (!expected) {
        ASSERT_GT(queue_.earliest(), now_);
        return;
      }
      queue_.erase(*expected);
      model_.erase(model_.begin());
    }
  }

  std::mt19937_64 random_{GetParam()};
  std::uint64_t scale_ = 12 + GetParam() * 4;
  std::vector<TimeHook> hooks_{500};
  TimeQueue queue_;
  std::multimap<Duration, TimeHook*> model_;
  Duration now_{};
};

TEST_P(TimeQueueModel, GivesTheOrderOfASortedListWhileTimeGoesBothWays) {
  for (int step = 0; step < 20'000 && !HasFailure(); ++step) {
    push_or_erase();
    if (below(8) == 0) {
      now_ = any_time();
      take_due(below(12));
    }
    ASSERT_EQ(queue_.empty(), model_.empty());
    ASSERT_LE(queue_.earliest(), model_.empty() ? Duration::max() : model_.begin()->first);
  }
  std::multimap<Duration, TimeHook*> cleared;
  queue_.clear([&](TimeHook& hook) { cleared.emplace(hook.time(), &hook); });
  EXPECT_EQ(cleared, model_);
  EXPECT_TRUE(queue_.empty());
}

INSTANTIATE_TEST_SUITE_P(Seeds, TimeQueueModel, testing::Range(0U, 13U));

TEST(TimeQueue, KeepsTheOrderOfCrowdsThatSplitTheirSlots) {
  for (const std::uint64_t span : {1ULL, 3'000ULL, 4'000'000ULL, 1ULL << 42U}) {
    std::mt19937_64 random{span};
    std::vector<TimeHook> hooks(40'000);
    std::multimap<Duration, TimeHook*> model;
    TimeQueue queue;
    for (std::size_t i = 0; i < hooks.size(); ++i) {
      hooks[i].set_time(Duration{static_cast<Duration::rep>(1'000'000 + random() % span)});
      queue.push(hooks[i]);
      if (i % 3 == 2) queue.erase(hooks[i - 2]);
      if (i % 3 != 0 || i + 2 >= hooks.size()) model.emplace(hooks[i].time(), &hooks[i]);
    }
    for (const auto& [time, hook] : model) {
      ASSERT_LE(queue.earliest(), time);
      ASSERT_EQ(queue.front(time), hook);
      queue.erase(*hook);
    }
    EXPECT_TRUE(queue.empty());
  }
}

TEST(TimeQueue, NamesTheExactTimeAcrossTenThousandEmptyYears) {
  TimeQueue queue;
  TimeHook hook;
  hook.set_time(latest_time.time_since_epoch());
  queue.push(hook);
  EXPECT_EQ(queue.front(earliest_time.time_since_epoch()), nullptr);
  EXPECT_EQ(queue.earliest(), hook.time());
  EXPECT_EQ(queue.front(hook.time() - Duration{1}), nullptr);
  EXPECT_EQ(queue.front(hook.time()), &hook);
}

TEST(TimeHeap, IsReadInOrderWithoutBeingChanged) {
  std::mt19937 random{1};
  std::vector<TimeHook> hooks(1000);
  std::multimap<Duration, TimeHook*> model;
  TimeHeap heap;
  for (TimeHook& hook : hooks) {
    hook.set_time(Duration{random() % 50});
    heap.push(hook);
    model.emplace(hook.time(), &hook);
  }
  for (int pass = 0; pass < 2; ++pass) {
    TimeHeap::Reader reader;
    reader.add(heap);
    for (const auto& [time, hook] : model) ASSERT_EQ(reader.next(), hook);
    EXPECT_EQ(reader.next(), nullptr);
  }
}

}  // namespace
}  // namespace tickwork::detail
