#pragma once

#include "integrate/methods/plan.hpp"
#include "integrate/workspace.hpp"

namespace odesmith {

/// A program of a plan as expressions, with the right-hand side and the LU inlined. It reads the
/// step's start from the state argument and writes its end to the result argument. The work
/// argument holds the scratch vectors, and then the `SymbolicLu::pivot_excess`.
struct FusedProgram {
  std::vector<Assignment> stores;
  Id error = Graph::zero;
};

/// About how many operations one program takes; without its LU where that is not unrolled.
std::size_t count_operations(Workspace& workspace, const Plan& plan, Plan::Part part);

/// Whether the fused programs are short enough to pay.
bool is_worth_fusing(Workspace& workspace, const Plan& plan);

/// Gives `step` and `dense`. An implicit plan needs the workspace's `elimination`.
std::array<FusedProgram, 2> fuse(Workspace& workspace, const Plan& plan);
FusedProgram fuse_outline(Workspace& workspace, const Plan& plan);

}  // namespace odesmith
