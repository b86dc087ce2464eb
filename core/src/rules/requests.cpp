#include "rules/requests.hpp"

#include <tickwork/limits.hpp>
#include <tickwork/text.hpp>

#include "rules/catalog.hpp"
#include "rules/retention.hpp"

namespace tickwork::detail {
namespace {

void schedule_request(Workspace& workspace, const RequestRecord& request) {
  if (!request.error.empty()) throw InvalidArgument{request.error};
  const RecordKey job = RecordKey::of(request.job.key);
  const Trigger& trigger = *request.trigger;
  if (request.job.type.empty()) {
    const RecordKey key = trigger.key() ? RecordKey::of(*trigger.key()) : workspace.next_key(manual_group);
    put_trigger(workspace, job, key, trigger.with_data(request.job.data.merged_with(trigger.data())),
                request.if_exists);
  } else {
    check_job(request.job);
    put_pair(workspace, job, request.job, key_of(trigger, job), trigger, request.if_exists);
  }
}

}  // namespace

bool take_requests(Workspace& workspace) {
  const auto requests = workspace.scan<RequestRecord>({});
  for (const RequestRecord* request : requests.records) {
    if (!request->error.empty() || request->job.type.empty()) continue;
    const RecordKey job = RecordKey::of(request->job.key);
    expect_pair(workspace, job, key_of(*request->trigger, job));
  }
  std::size_t rejected = 0;
  for (const RequestRecord* request : requests.records) {
    if (const auto error = workspace.failure_of([&] { schedule_request(workspace, *request); })) {
      auto& rejection = workspace.create_unique<RejectionRecord>(workspace.next_key());
      rejection.text = to_utf8(request->text, 2 * limits::data_bytes);
      rejection.error = to_utf8(*error, limits::error_bytes);
      rejection.time = workspace.now();
      workspace.report(Problem::Kind::rejected_request, "a request in the inbox was set aside: " + rejection.error);
      ++rejected;
    }
    workspace.erase(RecordKind::request, request->key());
  }
  keep_within_limit(workspace, RecordKind::rejection, rejected);
  return static_cast<bool>(requests.next);
}

}  // namespace tickwork::detail
