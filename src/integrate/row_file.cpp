#include "integrate/row_file.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <vector>

namespace odesmith {
namespace {

// Calls `pread` or `pwrite` until all `numbers` are moved. They begin at the file's number `first`.
template <class Call>
bool move_numbers(Call call, int descriptor, std::span<double> numbers, std::size_t first) {
  const std::span<std::byte> bytes = std::as_writable_bytes(numbers);
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = call(descriptor, bytes.data() + done, bytes.size() - done,
                               static_cast<off_t>(first * sizeof(double) + done));
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  return true;
}

// A write past the limit would raise a signal.
bool exceeds_file_limit(std::size_t numbers) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && numbers * sizeof(double) > limit.rlim_cur;
}

}  // namespace

std::unique_ptr<RowFile> RowFile::create(std::size_t width) {
  std::error_code error;
  std::string path = std::filesystem::temp_directory_path(error) / "odesmith-XXXXXX";
  const int descriptor = error ? -1 : mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) return nullptr;
  unlink(path.c_str());
  return std::make_unique<RowFile>(descriptor, width);
}

RowFile::~RowFile() { close(descriptor_); }

// In the file, each time stands before its values.
bool RowFile::append(std::span<const double> times, const double* values) {
  const std::size_t stride = 1 + width_;
  std::vector<double> numbers(times.size() * stride);
  for (std::size_t row = 0; row < times.size(); ++row) {
    numbers[row * stride] = times[row];
    std::copy_n(values + row * width_, width_, numbers.data() + row * stride + 1);
  }
  if (exceeds_file_limit((rows_ + times.size()) * stride) ||
      !move_numbers(pwrite, descriptor_, numbers, rows_ * stride))
    return false;
  rows_ += times.size();
  return true;
}

void RowFile::read(std::size_t first, std::span<double> times, double* values) const {
  const std::size_t stride = 1 + width_;
  std::vector<double> numbers(times.size() * stride);
  if (!move_numbers(pread, descriptor_, numbers, first * stride))
    throw std::system_error(errno, std::generic_category(), "cannot read the rows back");
  for (std::size_t row = 0; row < times.size(); ++row) {
    times[row] = numbers[row * stride];
    std::copy_n(numbers.data() + row * stride + 1, width_, values + row * width_);
  }
}

}  // namespace odesmith
