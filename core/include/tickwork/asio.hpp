#pragma once

/// Lets a Scheduler or a Timer run its work on the application's own Asio executor. The umbrella header leaves this
/// one out, because Asio is slow to compile.

#include <boost/asio/post.hpp>
#include <functional>
#include <tickwork/clock.hpp>
#include <utility>

namespace tickwork {

/// Posts to an Asio executor, such as a strand. Its context must outlive the scheduler or timer. Waiting for a due
/// time is not Asio work: hold a work guard if nothing else keeps io_context::run() from returning.
template <class AsioExecutor>
  requires(boost::asio::execution::is_executor<AsioExecutor>::value || boost::asio::is_executor<AsioExecutor>::value)
Executor asio_executor(AsioExecutor executor) {
  return [executor = std::move(executor)](std::function<void()> task) { boost::asio::post(executor, std::move(task)); };
}

/// Likewise for an io_context or a thread_pool.
template <std::derived_from<boost::asio::execution_context> Context>
Executor asio_executor(Context& context) {
  return asio_executor(context.get_executor());
}

}  // namespace tickwork
