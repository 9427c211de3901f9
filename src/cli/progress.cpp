#include "cli/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <limits>

namespace odesmith::cli {
namespace {

constexpr double patience = 0.5, drawing_interval = 0.1;  // Both are in seconds.
constexpr int bar_width = 30;

std::atomic<bool> interrupted = false;

void interrupt(int signal) {
  interrupted = true;
  std::signal(signal, SIG_DFL);
}

}  // namespace

ProgressBar::ProgressBar()
    : next_drawing_(isatty(STDERR_FILENO) != 0 ? patience
                                               : std::numeric_limits<double>::infinity()) {}

ProgressBar::~ProgressBar() {
  if (drawn_) std::fputs("\r\033[K", stderr);
}

void ProgressBar::draw(std::string_view stage, double share, std::string_view hint) {
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
  const double seconds = elapsed.count();
  if (seconds < next_drawing_) return;
  next_drawing_ = seconds + drawing_interval;
  drawn_ = true;
  const std::string bar(share > 0 ? static_cast<std::size_t>(std::min(share, 1.0) * bar_width) : 0,
                        '#');
  std::fputs(fmt::format("\r{:<9} [{:<{}}] {:.0f} s{}\033[K", stage, bar, bar_width, seconds, hint)
                 .c_str(),
             stderr);
}

Progress::Progress() : earlier_handler_(std::signal(SIGINT, interrupt)) {}

Progress::~Progress() { std::signal(SIGINT, earlier_handler_); }

bool Progress::report(std::string_view stage, double share) {
  bar_.draw(stage, share, "; Ctrl-C keeps the best");
  return !interrupted;
}

}  // namespace odesmith::cli
