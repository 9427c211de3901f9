#pragma once

// Where eigenvalues lie, for less than it costs to find them all. Matrices are stored by columns.

#include <complex>
#include <functional>
#include <span>
#include <vector>

namespace odesmith {

/// Makes each row about as large as its column, by a similarity that keeps the eigenvalues
/// (Osborne, J. ACM 7 (1960) 338-345). They are then found as well in any units. It begins with the
/// `scales` of an earlier call, or ones, and leaves its own there.
void balance(std::span<double> matrix, std::span<double> scales);

/// Whether the real parts of all eigenvalues are below `bound`. It takes about a tenth of the work
/// of finding them. Rounding may make it say no wrongly. `work` is scratch memory.
bool has_eigenvalues_left_of(double bound, std::span<const double> matrix, std::size_t n,
                             std::vector<double>& work);

/// Eliminates all but the first `kept` of `n` unknowns, and leaves a matrix of that size. Returns
/// false if the others' equations are singular.
bool reduce_to_schur_complement(std::vector<double>& matrix, std::size_t n, std::size_t kept);

/// A linear map on a Krylov space, by the iteration of Arnoldi, Q. Appl. Math. 9 (1951) 17-29.
class KrylovProjection {
 public:
  using Map = std::function<std::vector<double>(const std::vector<double>&)>;

  KrylovProjection(const Map& map, std::size_t n, std::size_t dimension);

  /// These approach the map's outermost eigenvalues as the `dimension` grows.
  std::vector<std::complex<double>> ritz_values(std::size_t dimension) const;

 private:
  std::size_t dimension_;
  std::vector<double> projected_;
};

}  // namespace odesmith
