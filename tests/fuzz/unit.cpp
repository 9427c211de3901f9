#include "model/unit.hpp"

#include <cmath>

#include "model/conversion.hpp"
#include "target.hpp"

// Two units, one a line.
void read_input(std::string_view bytes) {
  using odesmith::Unit;
  const std::string_view from = bytes.substr(0, bytes.find('\n'));
  const std::string_view to = bytes.substr(bytes.find('\n') + 1);
  if (const auto conversion = odesmith::find_conversion(from, to))
    require(std::isfinite(conversion->times) && conversion->times > 0 && conversion->over > 0);
  const auto a = Unit::parse(from);
  const auto b = Unit::parse(to);
  if (a && b) require(!a->times(*b, -0.5).as_difference().text().empty());
}
