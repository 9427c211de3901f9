#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace odesmith {

/// Rows in a temporary file. It has no name, so it goes when the process ends in any way.
class RowFile {
 public:
  /// Null where no such file can be made.
  static std::unique_ptr<RowFile> create(std::size_t width);

  RowFile(int descriptor, std::size_t width) : descriptor_(descriptor), width_(width) {}
  RowFile(const RowFile&) = delete;
  RowFile& operator=(const RowFile&) = delete;
  ~RowFile();

  std::size_t rows() const { return rows_; }
  std::size_t width() const { return width_; }

  /// Returns false, and adds nothing, if the disk is full.
  bool append(std::span<const double> times, const double* values);
  /// Fills `times` and as many rows of `values`. Throws `std::system_error`.
  void read(std::size_t first, std::span<double> times, double* values) const;

 private:
  int descriptor_;
  std::size_t width_, rows_ = 0;
};

}  // namespace odesmith
