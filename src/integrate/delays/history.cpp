#include "integrate/delays/history.hpp"

#include <algorithm>

namespace odesmith {

void History::clear(std::size_t signals) {
  signals_ = signals;
  committed_ = used_ = 0;
  pieces_.clear();
}

void History::drop_provisional() {
  if (committed_ == pieces_.size()) return;
  used_ = pieces_.back().offset;
  pieces_.pop_back();
}

void History::add(Piece piece) {
  drop_provisional();
  piece.offset = used_;
  used_ += signals_ * (piece.degree + 2);
  if (used_ > numbers_.size()) numbers_.resize(used_ + used_ / 2);
  pieces_.push_back(piece);
}

void History::forget_before(double t) {
  const std::size_t count = std::min(find(t, 0), committed_ - 1);
  const std::size_t freed = pieces_[count].offset;
  std::copy(numbers_.data() + freed, numbers_.data() + used_, numbers_.data());
  pieces_.erase(pieces_.begin(), pieces_.begin() + static_cast<std::ptrdiff_t>(count));
  for (Piece& piece : pieces_) piece.offset -= freed;
  used_ -= freed;
  committed_ -= count;
}

std::size_t History::find(double t, std::size_t hint) const {
  constexpr std::size_t near = 4;
  if (hint < size() && pieces_[hint].start <= t) {
    for (const std::size_t last = hint + near; hint < last; ++hint) {
      if (hint + 1 == size() || pieces_[hint + 1].start > t) return hint;
    }
  }
  const auto after = std::ranges::upper_bound(pieces_, t, {}, &Piece::start);
  return after == pieces_.begin() ? 0 : static_cast<std::size_t>(after - pieces_.begin()) - 1;
}

double History::rate(std::size_t piece, std::size_t signal, double t) const {
  const double* c = terms(piece, signal) + 1;
  const double theta = (t - pieces_[piece].start) * pieces_[piece].per_size;
  double sum = 0;
  for (std::size_t k = pieces_[piece].degree; k > 0; --k)
    sum = sum * theta + static_cast<double>(k) * c[k];
  return sum * pieces_[piece].per_size;
}

}  // namespace odesmith
