#include "integrate/row_reader.hpp"

#include <algorithm>

namespace odesmith {

RowBlock RowReader::read(std::size_t first, std::size_t end) {
  const std::size_t count = std::min(end - first, rows_in_block(width_));
  const std::size_t filed = trajectory_.file ? trajectory_.file->rows() : 0;
  const std::size_t from_file = first < filed ? std::min(count, filed - first) : 0;
  const std::size_t skipped = first < filed ? 0 : first - filed;
  const RowBlock held{
      std::span(trajectory_.times).subspan(skipped, count - from_file),
      std::span(trajectory_.values).subspan(skipped * width_, (count - from_file) * width_)};
  if (from_file == 0) return held;
  times_.resize(count);
  values_.resize(count * width_);
  trajectory_.file->read(first, std::span(times_).first(from_file), values_.data());
  std::ranges::copy(held.times, times_.data() + from_file);
  std::ranges::copy(held.values, values_.data() + from_file * width_);
  return {times_, values_};
}

}  // namespace odesmith
