#pragma once

#include <cstddef>

/// Sizes past which input is refused with an InvalidArgument.
namespace tickwork::limits {

/// Each of: a key's name, its group, a job type, and the name of a calendar, limit or scheduler.
inline constexpr std::size_t name_bytes = 1000;
inline constexpr std::size_t description_bytes = 4096;
/// Keys and values of one JobData or one result, counted together.
inline constexpr std::size_t data_bytes = std::size_t{1} << 20U;
/// Arrays and objects inside each other, in job data or a result.
inline constexpr std::size_t data_depth = 32;
/// Pairs in one call of schedule_jobs.
inline constexpr std::size_t batch_size = 1'000'000;
inline constexpr std::size_t expression_bytes = 2048;
/// Items in one page of a query, or times in one preview.
inline constexpr std::size_t page_size = 100'000;
/// A longer error message is cut to this length in the history.
inline constexpr std::size_t error_bytes = 8192;

}  // namespace tickwork::limits
