#pragma once

#include <span>
#include <vector>

#include "integrate/archive.hpp"

namespace odesmith {

/// The stored solution of a run with delays: for each step, one polynomial of each signal.
class History {
 public:
  /// It holds from its start to that of the next. The first and the last reach on for ever.
  struct Piece {
    double start, per_size;  // Its polynomials are in (t - start) * per_size.
    std::size_t degree, offset = 0;
  };

  void clear(std::size_t signals);

  /// Adds a piece in place of the provisional one. The caller fills its `terms`.
  void add(Piece piece);
  /// Until this is called, the last piece is provisional.
  void commit() { committed_ = pieces_.size(); }
  void drop_provisional();
  /// Frees the pieces that end before `t`.
  void forget_before(double t);

  std::size_t size() const { return pieces_.size(); }
  const Piece& operator[](std::size_t index) const { return pieces_[index]; }
  /// The last piece that starts at or before `t`. The search begins at `hint`.
  std::size_t find(double t, std::size_t hint) const;

  /// The error that the signal may have, and then its coefficients from the constant up.
  double* terms(std::size_t piece, std::size_t signal) {
    return numbers_.data() + place(piece, signal);
  }
  const double* terms(std::size_t piece, std::size_t signal) const {
    return numbers_.data() + place(piece, signal);
  }

  double value(std::size_t piece, std::size_t signal, double t) const {
    const double* c = terms(piece, signal) + 1;
    const double theta = (t - pieces_[piece].start) * pieces_[piece].per_size;
    std::size_t k = pieces_[piece].degree;
    double sum = c[k];
    while (k > 0) sum = sum * theta + c[--k];
    return sum;
  }
  double rate(std::size_t piece, std::size_t signal, double t) const;

  void keep(Archive& archive) { archive(pieces_, numbers_, committed_, used_); }

 private:
  std::size_t place(std::size_t piece, std::size_t signal) const {
    return pieces_[piece].offset + signal * (pieces_[piece].degree + 2);
  }

  std::size_t signals_ = 0, committed_ = 0, used_ = 0;
  std::vector<Piece> pieces_;
  std::vector<double> numbers_;  // The first `used_` count.
};

}  // namespace odesmith
