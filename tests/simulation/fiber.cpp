#include "simulation/fiber.hpp"

// Each is null unless its sanitizer is linked in.
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom, std::size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** old_bottom, std::size_t* old_size);
[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned flags);
[[gnu::weak]] void __tsan_destroy_fiber(void* fiber);
[[gnu::weak]] void __tsan_switch_to_fiber(void* fiber, unsigned flags);
}

namespace tickwork::simulation {
namespace {

constexpr std::size_t stack_size = std::size_t{512} * 1024;
thread_local Fiber* resumed = nullptr;

}  // namespace

Fiber::Fiber() : stack_(stack_size) {
  getcontext(&own_);
  own_.uc_stack.ss_sp = stack_.data();
  own_.uc_stack.ss_size = stack_.size();
  makecontext(&own_, &Fiber::enter, 0);
  // Or AddressSanitizer would wipe what it knows of the whole stack at every switch.
  own_.uc_stack = {};
  if (__tsan_create_fiber) own_thread_ = __tsan_create_fiber(0);
}

Fiber::~Fiber() {
  if (__tsan_destroy_fiber) __tsan_destroy_fiber(own_thread_);
}

void Fiber::enter() {
  Fiber& self = *resumed;
  if (__sanitizer_finish_switch_fiber) {
    __sanitizer_finish_switch_fiber(nullptr, &self.caller_stack_, &self.caller_stack_size_);
  }
  for (;;) {
    self.work_();
    self.work_ = nullptr;
    self.suspend();
  }
}

void Fiber::resume() {
  resumed = this;
  void* fake_stack = nullptr;
  if (__sanitizer_start_switch_fiber) __sanitizer_start_switch_fiber(&fake_stack, stack_.data(), stack_.size());
  if (__tsan_switch_to_fiber) {
    caller_thread_ = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(own_thread_, 0);
  }
  swapcontext(&caller_, &own_);
  if (__sanitizer_finish_switch_fiber) __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
}

void Fiber::suspend() {
  void* fake_stack = nullptr;
  if (__sanitizer_start_switch_fiber) __sanitizer_start_switch_fiber(&fake_stack, caller_stack_, caller_stack_size_);
  if (__tsan_switch_to_fiber) __tsan_switch_to_fiber(caller_thread_, 0);
  swapcontext(&own_, &caller_);
  if (__sanitizer_finish_switch_fiber) __sanitizer_finish_switch_fiber(fake_stack, &caller_stack_, &caller_stack_size_);
}

}  // namespace tickwork::simulation
