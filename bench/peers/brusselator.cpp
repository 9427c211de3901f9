// The two-dimensional Brusselator of Hairer and Wanner (Solving ODEs II, section IV.10) as a user
// of CVODE would write it: loops, an analytic Jacobian, and GMRES with ILU(0).
//
//   brusselator N RTOL STRIDE
//
// It prints its processor seconds, and then every STRIDE-th state at 100 times.

#include <cvode/cvode.h>
#include <nvector/nvector_serial.h>
#include <sunlinsol/sunlinsol_spgmr.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <vector>

namespace {

constexpr double end_time = 11.5, source_from = 1.1;
constexpr int rows = 100, entries = 6, krylov_size = 20;

struct Brusselator {
  explicit Brusselator(int side) : n(side), cells(n * n), d(0.1 * n * n), source(cells) {
    for (int k = 0; k < 2 * cells; ++k) {
      const int first = k / cells * cells, i = k % cells / n, j = k % n;
      const auto at = [&](int a, int b) { return first + (a + n) % n * n + (b + n) % n; };
      auto& own = columns.emplace_back(std::array{k, at(i + 1, j), at(i - 1, j), at(i, j + 1),
                                                  at(i, j - 1), (k + cells) % (2 * cells)});
      std::ranges::sort(own);
      diagonal.push_back(static_cast<int>(std::ranges::find(own, k) - own.begin()));
      const double x = 1.0 * i / n, y = 1.0 * j / n;
      source[k % cells] = (x - 0.3) * (x - 0.3) + (y - 0.6) * (y - 0.6) <= 0.01 ? 5 : 0;
      start.push_back(k < cells ? 22 * y * std::pow(1 - y, 1.5) : 27 * x * std::pow(1 - x, 1.5));
    }
    factors.resize(columns.size());
  }

  void rates(const double* __restrict u, double* __restrict du) const {
    const double* v = u + cells;
    for (int i = 0; i < n; ++i) {
      const int row = i * n, up = (i + 1) % n * n, down = (i + n - 1) % n * n;
      const auto cell = [&](int j, int left, int right) {
        const int k = row + j;
        const auto spread = [&](const double* w) {
          return d * (w[up + j] + w[down + j] + w[row + left] + w[row + right] - 4 * w[k]);
        };
        const double reaction = u[k] * u[k] * v[k];
        du[k] = 1 + reaction - 4.4 * u[k] + spread(u) + is_on * source[k];
        du[cells + k] = 3.4 * u[k] - reaction + spread(v);
      };
      cell(0, n - 1, 1);
      for (int j = 1; j < n - 1; ++j) cell(j, j - 1, j + 1);
      cell(n - 1, n - 2, 0);
    }
  }

  // Of I - gamma J. The diagonal is inverted.
  void factor(const double* y, double gamma) {
    for (int k = 0; k < 2 * cells; ++k) {
      const double u = y[k % cells], v = y[cells + k % cells];
      const double own = k < cells ? 2 * u * v - 4.4 : -u * u;
      const double other = k < cells ? u * u : 3.4 - 2 * u * v;
      auto& row = factors[k];
      for (int e = 0; e < entries; ++e) {
        const int j = columns[k][e];
        row[e] = j == k ? 1 - gamma * (own - 4 * d) : -gamma * (j / cells == k / cells ? d : other);
      }
      for (int e = 0; e < diagonal[k]; ++e) {
        const int j = columns[k][e];
        row[e] *= factors[j][diagonal[j]];
        for (int m = diagonal[j] + 1; m < entries; ++m) {
          const auto place = std::ranges::find(columns[k], columns[j][m]) - columns[k].begin();
          if (place < entries) row[place] -= row[e] * factors[j][m];
        }
      }
      row[diagonal[k]] = 1 / row[diagonal[k]];
    }
  }

  void solve(const double* right, double* x) const {
    for (int k = 0; k < 2 * cells; ++k) {
      double sum = right[k];
      for (int e = 0; e < diagonal[k]; ++e) sum -= factors[k][e] * x[columns[k][e]];
      x[k] = sum;
    }
    for (int k = 2 * cells; k-- > 0;) {
      double sum = x[k];
      for (int e = entries - 1; e > diagonal[k]; --e) sum -= factors[k][e] * x[columns[k][e]];
      x[k] = sum * factors[k][diagonal[k]];
    }
  }

  int n, cells;
  double d, is_on = 0;
  std::vector<double> source, start;
  std::vector<std::array<int, entries>> columns;
  std::vector<int> diagonal;
  std::vector<std::array<double, entries>> factors;
};

Brusselator& model_of(void* data) { return *static_cast<Brusselator*>(data); }

void* make_solver(Brusselator& model, N_Vector y, double rtol, SUNContext context) {
  void* solver = CVodeCreate(CV_BDF, context);
  const auto rates = [](double, N_Vector at, N_Vector result, void* data) {
    model_of(data).rates(NV_DATA_S(at), NV_DATA_S(result));
    return 0;
  };
  CVodeInit(solver, rates, 0, y);
  CVodeSetUserData(solver, &model);
  CVodeSStolerances(solver, rtol, rtol / 100);
  CVodeSetMaxNumSteps(solver, -1);
  CVodeSetLinearSolver(solver, SUNLinSol_SPGMR(y, SUN_PREC_LEFT, krylov_size, context), nullptr);
  CVodeSetPreconditioner(
      solver,
      [](double, N_Vector at, N_Vector, int, int* is_fresh, double gamma, void* data) {
        model_of(data).factor(NV_DATA_S(at), gamma);
        *is_fresh = 1;
        return 0;
      },
      [](double, N_Vector, N_Vector, N_Vector right, N_Vector x, double, double, int, void* data) {
        model_of(data).solve(NV_DATA_S(right), NV_DATA_S(x));
        return 0;
      });
  return solver;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  SUNContext context = nullptr;
  SUNContext_Create(SUN_COMM_NULL, &context);
  Brusselator model(std::atoi(argv[1]));
  const auto stride = static_cast<std::size_t>(std::atoi(argv[3]));
  N_Vector y = N_VNew_Serial(2 * model.cells, context);
  std::ranges::copy(model.start, NV_DATA_S(y));
  void* solver = make_solver(model, y, std::atof(argv[2]), context);
  CVodeSetStopTime(solver, source_from);
  std::vector<double> samples;
  double t = 0;
  for (int row = 1; row <= rows;) {
    const int status = CVode(solver, end_time * row / rows, y, &t, CV_NORMAL);
    if (status < 0) return 1;
    if (status == CV_TSTOP_RETURN) {
      model.is_on = 1;
      CVodeReInit(solver, t, y);
      continue;
    }
    for (std::size_t k = 0; k < model.start.size(); k += stride) samples.push_back(NV_DATA_S(y)[k]);
    ++row;
  }
  std::printf("%g\n", static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  for (const double value : samples) std::printf("%.17g\n", value);
}
