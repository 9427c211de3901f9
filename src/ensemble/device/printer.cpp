#include "ensemble/device/printer.hpp"

#include <fmt/format.h>

#include <iterator>

#include "base/option_names.hpp"
#include "odesmith/error.hpp"

namespace odesmith {
namespace {

std::string c_place(Slot slot) {
  constexpr std::array names{"p", "y", "out", "w", "t", "h"};
  const char* name = names.at(static_cast<std::size_t>(slot.argument));
  return slot.argument >= Argument::time ? name : fmt::format("{}[{}]", name, slot.index);
}

// With the arguments as {0}, {1} and {2}.
std::string_view c_pattern(Op op) {
  switch (op) {
      // clang-format off
    case Op::neg: return "-{0}";
    case Op::abs: return "fabs({0})";
    case Op::floor: return "floor({0})";
    case Op::sqrt: return "sqrt({0})";
    case Op::exp: return "exp({0})";
    case Op::log: return "log({0})";
    case Op::log10: return "log10({0})";
    case Op::sin: return "sin({0})";
    case Op::cos: return "cos({0})";
    case Op::tan: return "tan({0})";
    case Op::asin: return "asin({0})";
    case Op::acos: return "acos({0})";
    case Op::atan: return "atan({0})";
    case Op::sinh: return "sinh({0})";
    case Op::cosh: return "cosh({0})";
    case Op::tanh: return "tanh({0})";
    case Op::asinh: return "asinh({0})";
    case Op::acosh: return "acosh({0})";
    case Op::atanh: return "atanh({0})";
    case Op::log2: return "log2({0})";
    case Op::log1p: return "log1p({0})";
    case Op::expm1: return "expm1({0})";
    case Op::cbrt: return "cbrt({0})";
    case Op::erf: return "erf({0})";
    case Op::erfc: return "erfc({0})";
    case Op::gamma: return "tgamma({0})";
    case Op::lgamma: return "lgamma({0})";
    case Op::add: return "{0} + {1}";
    case Op::sub: return "{0} - {1}";
    case Op::mul: return "{0} * {1}";
    case Op::div: return "{0} / {1}";
    case Op::min: return "{0} < {1} ? {0} : {1}";
    case Op::max: return "{0} > {1} ? {0} : {1}";
    case Op::less: return "{0} < {1}";
    case Op::less_equal: return "{0} <= {1}";
    case Op::equal: return "{0} == {1}";
    case Op::pow: return "pow({0}, {1})";
    case Op::atan2: return "atan2({0}, {1})";
    case Op::hypot: return "hypot({0}, {1})";
    case Op::select: return "{0} != 0 ? {1} : {2}";
    case Op::fma: return "fma({0}, {1}, {2})";
    case Op::fms: return "fma({0}, {1}, -{2})";
    case Op::fnma: return "fma(-{0}, {1}, {2})";
    // clang-format on
    default:
      refuse(option("device") + ": a device cannot solve a model that needs the slope of gamma",
             "leave out " + option("device"));
  }
}

}  // namespace

std::string c_number(double value) {
  if (std::isfinite(value)) return fmt::format("{:a}", value);
  return std::isnan(value) ? "NAN" : value > 0 ? "INFINITY" : "-INFINITY";
}

std::string c_function(std::string_view name, const Program& program) {
  std::string text = fmt::format(
      "double {}(double *p, double *y, double *out, double *w, double t, double h) {{\n", name);
  const auto line_name = [](std::size_t line) { return fmt::format("v{}", line); };
  for (std::size_t k = 0; k < program.lines.size(); ++k) {
    const Node& line = program.lines[k];
    const auto [a, b, c] = line.args;
    fmt::format_to(std::back_inserter(text), "  const double v{} = {};\n", k,
                   line.op == Op::constant ? c_number(line.value())
                   : line.op == Op::symbol ? c_place(line.slot())
                                           : fmt::format(fmt::runtime(c_pattern(line.op)),
                                                         line_name(a), line_name(b), line_name(c)));
  }
  for (const auto& [slot, value] : program.outputs)
    fmt::format_to(std::back_inserter(text), "  {} = v{};\n", c_place(slot), value);
  return text + fmt::format("  return v{};\n}}\n", program.result);
}

}  // namespace odesmith
