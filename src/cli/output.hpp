#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace odesmith::cli {

enum ExitStatus : int { done = 0, bad_input = 2, failed = 3 };

/// Writes to stdout where `path` is empty. A file is replaced whole or not at all.
void write(const std::string& path, std::string_view text);

/// The same, but a result that `is_empty`, as that of a failure may be, replaces no file.
void write_result(const std::string& path, std::string_view text, bool is_empty);
/// Whether there is a file that an empty result must not replace. A note then says so.
bool keeps_older_result(const std::string& path);

/// Writes text that comes in pieces. A file is replaced only by `finish`.
class OutputStream {
 public:
  explicit OutputStream(std::string path);
  OutputStream(const OutputStream&) = delete;
  OutputStream& operator=(const OutputStream&) = delete;
  ~OutputStream();

  void write(std::string_view text);
  void finish();

 private:
  [[noreturn]] void fail() const;

  std::string path_, temporary_;
  int file_ = -1;
};

enum class Format : std::uint8_t { text, csv, json, html, svg, tsv, model };
Format format_named_by(const std::string& path, Format otherwise);

struct OutputFile {
  std::string path;
  Format format;
};

/// Refuses an output that would overwrite an input or another output, that cannot be written, or
/// whose name promises another format.
void check_outputs(const std::vector<OutputFile>& outputs, const std::vector<std::string>& inputs);

void print_notes(const std::vector<std::string>& notes);
void print_warnings(const std::vector<std::string>& warnings);

}  // namespace odesmith::cli
