#pragma once

/// What a store holds, as JSON and as rows of a table.

#include <string>
#include <tickwork/queries.hpp>
#include <vector>

namespace tickwork::cli {

JobData data_of(const JobInfo& job);
JobData data_of(const TriggerInfo& trigger);
JobData data_of(const FiringInfo& firing);
JobData data_of(const FailedFiring& failure);
JobData data_of(const RejectedRequest& request);

using Row = std::vector<std::string>;

inline const Row job_headings{"JOB", "TYPE", "TRIGGERS", "PAUSED", "WHAT"};
inline const Row trigger_headings{"NAME", "STATE", "NEXT", "LAST", "SCHEDULE"};
inline const Row firing_headings{"FIRE ID", "JOB", "DUE", "ATTEMPT", "STATE"};
inline const Row run_headings{"STARTED", "JOB", "OUTCOME", "TOOK", "FIRE ID", "ATTEMPT", "ERROR"};
inline const Row request_headings{"TIME", "ERROR", "REQUEST"};

Row row_of(const JobInfo& job);
Row row_of(const TriggerInfo& trigger);
Row row_of(const FiringInfo& firing);
Row row_of(const JobRun& run);
Row row_of(const FailedFiring& failure);
Row row_of(const RejectedRequest& request);

/// A command job's words as a shell would take them. Empty for any other job.
std::string command_line_of(const JobDetail& job);

/// What a command wrote, or another job's result as JSON.
std::string output_of(const JobRun& run);

}  // namespace tickwork::cli
