#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>

namespace odesmith {

using Rgb = std::array<std::uint8_t, 3>;

/// A PNG image as a "data:" address. `pixels` are places in `palette`, row by row from the top.
std::string png_address(std::span<const std::uint8_t> pixels, std::size_t width,
                        std::span<const Rgb> palette);

}  // namespace odesmith
