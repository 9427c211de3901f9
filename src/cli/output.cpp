#include "cli/output.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <system_error>
#include <utility>

#include "odesmith/error.hpp"
#include "odesmith/text.hpp"

namespace odesmith::cli {
namespace {

namespace fs = std::filesystem;

bool write_all(int file, std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = ::write(file, text.data(), text.size());
    if (count < 0 && errno == EAGAIN) {  // The parent left its pipe non-blocking, and it is full.
      pollfd room{file, POLLOUT, 0};
      poll(&room, 1, -1);
    } else if (count < 0 && errno != EINTR) {
      return false;
    }
    if (count > 0) text.remove_prefix(static_cast<std::size_t>(count));
  }
  return true;
}

constexpr std::array ending_signals{SIGINT, SIGTERM, SIGHUP};
std::atomic<const char*> unfinished_file = nullptr;

extern "C" void remove_and_end(int signal) {
  if (const char* path = unfinished_file) unlink(path);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// A signal that someone else handles or ignores does not end the program.
void remove_if_ended(const char* path) {
  unfinished_file = path;
  for (const int signal : ending_signals) {
    struct sigaction present{};
    if (sigaction(signal, nullptr, &present) == 0 && present.sa_handler == SIG_DFL)
      std::signal(signal, remove_and_end);
  }
}

bool is_device(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored) || path == "/dev/stdout" || path == "/dev/stderr";
}

fs::path resolved(const fs::path& path) {
  std::error_code error;
  const fs::path result = fs::weakly_canonical(fs::absolute(path), error);
  return error ? path : result;
}

// Each list is in the order of `Format`.
constexpr std::array format_names{"text", "CSV", "JSON", "HTML", "an SVG picture", "a PEtab table"};
constexpr std::array own_extensions{".txt", ".csv", ".json", ".html", ".svg", ".tsv"};
// Each of these promises a format, and stands between spaces.
constexpr std::string_view telling_extensions =
    " .csv .tsv .json .html .htm .svg .xml .sbml .ode .mo .yaml .yml .toml .xlsx .xls .ods .pdf "
    ".png .jpg"
    " .jpeg .gif .eps .docx .parquet .feather .h5 .hdf5 .nc .mat .npy .npz .pkl .rds .zip .gz .bz2 "
    ".xz .zst ";

void require_fitting_name(const std::string& path, Format format) {
  if (format == Format::model) return;  // Its name chooses the format.
  const std::string extension = lower_case(fs::path(path).extension().string());
  const auto place = static_cast<std::size_t>(format);
  if (extension == own_extensions[place] || (format == Format::html && extension == ".htm") ||
      telling_extensions.find(" " + extension + " ") == std::string_view::npos)
    return;
  refuse(fmt::format("cannot write {}: this output is {}", quote(path), format_names[place]),
         fmt::format("give a name that ends in {}", own_extensions[place]));
}

}  // namespace

OutputStream::OutputStream(std::string path) : path_(std::move(path)) {
  if (path_.empty() || is_device(path_)) {
    file_ = path_.empty() ? STDOUT_FILENO : open(path_.c_str(), O_WRONLY | O_APPEND);
    if (file_ < 0) fail();
    return;
  }
  // Shards in containers may share both a folder and a process number.
  for (int attempt = 0; file_ < 0; ++attempt) {
    unfinished_file = nullptr;
    temporary_ =
        resolved(path_).parent_path() / fmt::format(".odesmith-{}-{}.tmp", getpid(), attempt);
    remove_if_ended(temporary_.c_str());
    file_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0666);
    if (file_ < 0) unfinished_file = nullptr;
    if (file_ < 0 && errno != EEXIST) fail();
  }
}

OutputStream::~OutputStream() {
  if (!path_.empty() && file_ >= 0) close(file_);
  if (temporary_.empty()) return;
  unlink(temporary_.c_str());
  unfinished_file = nullptr;
}

void OutputStream::fail() const {
  throw std::system_error(errno, std::generic_category(),
                          "cannot write " + (path_.empty() ? "the output" : quote(path_)));
}

void OutputStream::write(std::string_view text) {
  if (!write_all(file_, text)) fail();
}

void OutputStream::finish() {
  if (!path_.empty() && close(std::exchange(file_, -1)) != 0) fail();
  if (temporary_.empty()) return;
  const fs::path path = resolved(path_);
  struct stat old{};
  if (stat(path.c_str(), &old) == 0) chmod(temporary_.c_str(), old.st_mode);
  if (rename(temporary_.c_str(), path.c_str()) != 0) fail();
  unfinished_file = nullptr;
  temporary_.clear();
}

void write(const std::string& path, std::string_view text) {
  OutputStream stream(path);
  stream.write(text);
  stream.finish();
}

void write_result(const std::string& path, std::string_view text, bool is_empty) {
  if (!is_empty || !keeps_older_result(path)) write(path, text);
}

bool keeps_older_result(const std::string& path) {
  std::error_code ignored;
  if (path.empty() || is_device(path) || !fs::exists(path, ignored)) return false;
  print_notes({"there is no result, so " + quote(path) + " is left as it was"});
  return true;
}

Format format_named_by(const std::string& path, Format otherwise) {
  return lower_case(path).ends_with(".json") ? Format::json : otherwise;
}

void check_outputs(const std::vector<OutputFile>& outputs, const std::vector<std::string>& inputs) {
  std::vector<fs::path> taken;
  taken.reserve(2 * inputs.size() + outputs.size());
  for (const std::string& input : inputs) {
    taken.push_back(resolved(input));
    taken.push_back(resolved(input.substr(0, input.rfind(':'))));  // The workbook of a sheet.
  }
  for (const auto& [output, format] : outputs) {
    if (output.empty() || is_device(output)) continue;
    const fs::path path = resolved(output);
    std::error_code ignored;
    if (fs::is_directory(path, ignored))
      refuse("cannot write " + quote(output) + ": it is a folder");
    if (!fs::is_directory(path.parent_path(), ignored))
      refuse("cannot write " + quote(output) + ": its folder does not exist");
    if (access(path.parent_path().c_str(), W_OK) != 0 ||
        (access(path.c_str(), W_OK) != 0 && errno != ENOENT)) {
      const std::string cause = std::generic_category().message(errno);
      refuse("cannot write " + quote(output) + ": " + cause);
    }
    for (const fs::path& other : taken) {
      if (path == other || fs::equivalent(path, other, ignored))
        refuse("writing " + quote(output) + " would overwrite another file of this command",
               "choose another name");
    }
    require_fitting_name(output, format);
    taken.push_back(path);
  }
}

void print_notes(const std::vector<std::string>& notes) {
  for (const std::string& note : notes) write_all(STDERR_FILENO, "note: " + note + "\n");
}

void print_warnings(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings)
    write_all(STDERR_FILENO, "warning: " + warning + "\n");
}

}  // namespace odesmith::cli
