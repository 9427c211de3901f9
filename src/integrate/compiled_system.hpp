#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "codegen/kernel.hpp"
#include "expr/derivative.hpp"
#include "integrate/guards/narrow_terms.hpp"
#include "integrate/linear/elimination.hpp"
#include "lower/system.hpp"

namespace odesmith {

/// A system with all that is derived from it: derivatives, the order of its LU, and kernels. Each
/// is made at its first use. It holds no number of a run, so the runs of one thread can share it.
///
/// Its kernels find rtol, and then each state's atol, after the system's parameter slots.
class CompiledSystem {
 public:
  explicit CompiledSystem(System lowered);
  CompiledSystem(const CompiledSystem&) = delete;
  CompiledSystem& operator=(const CompiledSystem&) = delete;

  const System& system() const { return system_; }
  std::size_t size() const { return mass_.size(); }
  /// 1 for a differential state and 0 for an algebraic one.
  const std::vector<double>& mass() const { return mass_; }
  /// The operations in one evaluation of the right-hand side.
  std::size_t rhs_size() const { return rhs_size_; }

  /// The system's graph. New nodes leave the old ones as they are.
  Graph& graph() { return system_.graph; }

  /// The right-hand side at other expressions for the time and the states.
  std::vector<Id> rhs_at(Id time, std::span<const Id> states);
  /// The error that state `i` is allowed where it has this size.
  Id error_weight(std::size_t i, Id size);
  /// The mean square of `error` in units of the tolerance, over a step that ends at `end`.
  Id mean_square(std::span<const Id> error, std::span<const Id> end);

  const std::vector<NarrowTerm>& narrow_terms() const { return narrow_terms_; }
  /// A large system may have more rows than states; see `bordered_jacobian`.
  const SparseRows& jacobian();
  const std::vector<Id>& time_derivative();
  /// Null where the system is too large to unroll its LU.
  const Elimination* elimination();

  /// The same system with other remedies.
  std::shared_ptr<CompiledSystem> with(const Remedies& remedies);

  /// Equal expressions are compiled only once.
  Kernel kernel(std::span<const Assignment> outputs, Id returned = Graph::zero, Lanes lanes = {});
  Kernel kernel(std::span<const Id> results);

  /// Some states' rates from the state `first` on, and the diagonal of the Jacobian if it is asked.
  struct Rows {
    Graph& graph;
    std::size_t first;
    std::span<const Id> rates, diagonal;
  };
  /// A kernel with one result for each state. For a very large system it is made in parts, each in
  /// a graph that is then dropped.
  Kernel kernel_by_rows(const std::function<std::vector<Id>(const Rows&)>& results,
                        bool with_diagonal = false);

 private:
  System system_;
  std::vector<double> mass_;
  std::size_t rhs_size_ = 0;
  std::vector<NarrowTerm> narrow_terms_;
  std::optional<SparseRows> jacobian_;
  std::optional<std::vector<Id>> time_derivative_;
  std::optional<Elimination> elimination_;
  std::map<std::vector<std::uint32_t>, Kernel> kernels_;
  std::map<Remedies, std::weak_ptr<CompiledSystem>> remedied_;
};

}  // namespace odesmith
