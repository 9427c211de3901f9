// PNG is ISO/IEC 15948. Its compression is that of RFC 1950 and 1951, and base 64 is RFC 4648.

#include "report/png.hpp"

#include <algorithm>
#include <bit>
#include <string_view>

namespace odesmith {
namespace {

// One block with deflate's fixed codes. Its only matches repeat the byte before, which suffices
// where most pixels equal those above them.
class Deflater {
 public:
  std::string compress(std::string_view bytes) {
    put(0b011, 3);
    for (std::size_t k = 0; k < bytes.size();) {
      std::uint32_t run = 0;
      while (k > 0 && run < longest_run && k + run < bytes.size() && bytes[k + run] == bytes[k - 1])
        ++run;
      run < shortest_run ? put_symbol(static_cast<std::uint8_t>(bytes[k])) : put_run(run);
      k += run < shortest_run ? 1 : run;
    }
    put_symbol(end_of_block);
    return std::move(result_);
  }

 private:
  static constexpr std::uint32_t shortest_run = 3, longest_run = 257, end_of_block = 256;

  void put(std::uint32_t bits, std::uint32_t count) {
    for (std::uint32_t k = 0; k < count; ++k, ++length_) {
      if (length_ % 8 == 0) result_ += '\0';
      result_.back() = static_cast<char>(static_cast<std::uint8_t>(result_.back()) |
                                         (bits >> k & 1U) << length_ % 8);
    }
  }

  // Unlike numbers, codes start with their highest bit.
  void put_code(std::uint32_t code, std::uint32_t count) {
    while (count-- > 0) put(code >> count, 1);
  }

  void put_symbol(std::uint32_t symbol) {
    if (symbol < 144) return put_code(0x30 + symbol, 8);
    if (symbol < 256) return put_code(0x190 + symbol - 144, 9);
    symbol < 280 ? put_code(symbol - 256, 7) : put_code(0xC0 + symbol - 280, 8);
  }

  void put_run(std::uint32_t run) {
    const std::uint32_t excess = run - shortest_run;
    const auto extra_bits = static_cast<std::uint32_t>(std::bit_width(excess >> 3U));
    put_symbol(end_of_block + 1 + 4 * extra_bits + (excess >> extra_bits));
    put(excess, extra_bits);
    put_code(0, 5);  // The distance is 1.
  }

  std::string result_;
  std::size_t length_ = 0;  // In bits.
};

std::string big_endian(std::size_t number) {
  return {static_cast<char>(number >> 24U), static_cast<char>(number >> 16U),
          static_cast<char>(number >> 8U), static_cast<char>(number)};
}

std::string zlib_stream(std::string_view bytes) {
  constexpr std::uint32_t adler_modulus = 65521;
  std::uint32_t a = 1;
  std::uint32_t b = 0;
  for (const char byte : bytes) {
    a = (a + static_cast<std::uint8_t>(byte)) % adler_modulus;
    b = (b + a) % adler_modulus;
  }
  return "\x78\x01" + Deflater().compress(bytes) + big_endian(b << 16U | a);
}

std::string png_chunk(const char* type, const std::string& data) {
  std::uint32_t crc = 0xFFFFFFFF;
  for (const char byte : type + data) {
    crc ^= static_cast<std::uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1U ^ (crc & 1U) * 0xEDB88320;
  }
  return big_endian(data.size()) + type + data + big_endian(~crc);
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t k = 0; k < bytes.size(); k += 3) {
    const std::size_t count = std::min<std::size_t>(3, bytes.size() - k);
    std::uint32_t bits = 0;
    for (std::size_t j = 0; j < 3; ++j)
      bits = bits << 8U | (j < count ? static_cast<std::uint8_t>(bytes[k + j]) : 0U);
    for (std::size_t j = 0; j < 4; ++j)
      text += j <= count ? digits[bits >> (18 - 6 * j) & 63U] : '=';
  }
  return text;
}

}  // namespace

std::string png_address(std::span<const std::uint8_t> pixels, std::size_t width,
                        std::span<const Rgb> palette) {
  constexpr char less_the_row_above = 2;
  std::string rows;
  for (std::size_t k = 0; k < pixels.size(); ++k) {
    if (k % width == 0) rows += less_the_row_above;
    rows += static_cast<char>(pixels[k] - (k < width ? 0 : pixels[k - width]));
  }
  std::string colours;
  for (const Rgb& colour : palette) colours.append(colour.begin(), colour.end());
  const std::string bytes_from_palette{8, 3, 0, 0, 0};
  return "data:image/png;base64," +
         base64("\x89PNG\r\n\x1A\n" +
                png_chunk("IHDR", big_endian(width) + big_endian(pixels.size() / width) +
                                      bytes_from_palette) +
                png_chunk("PLTE", colours) + png_chunk("IDAT", zlib_stream(rows)) +
                png_chunk("IEND", ""));
}

}  // namespace odesmith
