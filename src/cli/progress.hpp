#pragma once

#include <chrono>
#include <string_view>

namespace odesmith::cli {

/// Work that takes long gets a bar on stderr, if that is a terminal.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void draw(std::string_view stage, double share, std::string_view hint = {});

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double next_drawing_;
  bool drawn_ = false;
};

/// While it lives, Ctrl-C asks the work to end, and a second one ends the program.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Returns false once the user wants the work to end.
  bool report(std::string_view stage, double share);

 private:
  ProgressBar bar_;
  void (*earlier_handler_)(int);
};

}  // namespace odesmith::cli
