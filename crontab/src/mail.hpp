#pragma once

#include "process.hpp"

namespace tickwork::detail {

/// How much of the end of a command's output a mail holds.
inline constexpr std::size_t mail_bytes = std::size_t{4} << 20U;

/// Mails what a command wrote, as cron does, by the MAILTO, MAILFROM and CONTENT_* in its environment. Sends nothing
/// if there was no output, or MAILTO is empty. Throws Error if sendmail fails.
void mail_output(const std::filesystem::path& sendmail, const Launch& launch, const Exit& exit);

}  // namespace tickwork::detail
