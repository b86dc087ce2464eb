#pragma once

#include <pthread.h>

#include <csignal>
#include <initializer_list>

namespace tickwork::cli {

/// Holds back SIGHUP, SIGINT and SIGTERM, in this thread and in those that start later, until they are asked for.
class Signals {
 public:
  Signals() {
    sigemptyset(&set_);
    for (const int signal : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&set_, signal);
    pthread_sigmask(SIG_BLOCK, &set_, nullptr);
    std::signal(SIGPIPE, SIG_IGN);
  }

  int wait() const {
    int signal = 0;
    sigwait(&set_, &signal);
    return signal;
  }

 private:
  sigset_t set_{};
};

}  // namespace tickwork::cli
