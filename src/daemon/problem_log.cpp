#include "daemon/problem_log.hpp"

#include <chrono>
#include <utility>

namespace fifomux {

void ProblemLog::update(std::set<std::string> problems, Instant now) {
  // A zone can make new problems without end, so the log is rate-limited.
  constexpr std::size_t kMostPerMinute = 100;
  if (now >= minute_ends_) {
    minute_ends_ = now + std::chrono::minutes(1);
    new_this_minute_ = 0;
  }
  for (const std::string& problem : problems) {
    if (current_.contains(problem)) continue;
    if (++new_this_minute_ <= kMostPerMinute) {
      log::warning("{}", problem);
    } else if (suppressed_.add(1, now)) {
      log::warning("too many problems with inputs to log; fifomux --check lists them");
    }
  }
  current_ = std::move(problems);
}

}  // namespace fifomux
