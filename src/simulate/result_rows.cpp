#include "simulate/result_rows.hpp"

#include <utility>

#include "integrate/row_reader.hpp"

namespace odesmith {
namespace {

constexpr std::size_t max_held_numbers = 2'000'000;  // They take 16 MB.

}  // namespace

bool ResultRows::spills(std::size_t rows, std::size_t width) const {
  return spills_ && rows * (width + 1) > max_held_numbers;
}

void ResultRows::add(Trajectory& solved, std::size_t width, const std::string& label) {
  width_ = width;
  if (parts_.empty()) {
    all_.times = std::move(solved.times);
    all_.values = std::move(solved.values);
    all_.file = std::move(solved.file);
  } else {
    RowReader reader(solved, width);
    for (std::size_t first = 0; first < solved.row_count();) {
      if (spills(all_.times.size(), width)) spills_ = all_.spill(width);
      const RowBlock block = reader.read(first, solved.row_count());
      all_.times.insert(all_.times.end(), block.times.begin(), block.times.end());
      all_.values.insert(all_.values.end(), block.values.begin(), block.values.end());
      first += block.times.size();
    }
  }
  parts_.push_back({all_.row_count(), label});
}

void ResultRows::for_each_block(const RowVisitor& visit) const {
  RowReader reader(all_, width_);
  std::size_t first = 0;
  for (const auto& [end, label] : parts_) {
    while (first < end) {
      RowBlock block = reader.read(first, end);
      block.group = label;
      visit(block);
      first += block.times.size();
    }
  }
}

void ResultRows::move_to(Solution& solution) {
  solution.times = std::move(all_.times);
  solution.values = std::move(all_.values);
  if (solution.group_name.empty()) return;
  for (const auto& [end, label] : parts_) solution.groups.resize(end, label);
}

}  // namespace odesmith
