#include "base/source.hpp"

#include <fmt/core.h>
#include <unicode/ucnv.h>
#include <unicode/unorm2.h>
#include <unicode/ustring.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "odesmith/error.hpp"
#include "odesmith/shared_library.hpp"

namespace odesmith {
namespace {

constexpr std::size_t max_file_size = std::size_t{1} << 30U;
constexpr std::size_t context_bytes = 80;  // A long line is shown this far around a mistake.

const SharedLibrary& libicu() {
  static const SharedLibrary library(ODESMITH_LIBICU, "reading text that is not ASCII",
                                     "install ICU, and build odesmith again");
  return library;
}

// This second macro lets ICU's header add the version to the function's name.
#define LIBICU(function) SHARED_FUNCTION(libicu, function)

SourceFile decode(std::string name, std::string_view bytes, const std::string& given) {
  SourceFile file{std::move(name), given.empty() ? "UTF-8" : given, {}};
  // ASCII is UTF-8 as it stands, so most runs need not load ICU.
  unsigned char bits = 0;
  for (const char byte : bytes) bits |= static_cast<unsigned char>(byte);
  if (given.empty() && bits < 0x80) {
    file.text = bytes;
    return file;
  }
  if (bytes.size() > max_file_size) refuse(quote(file.name) + " is larger than 1 GiB");
  const auto size = static_cast<std::int32_t>(bytes.size());
  UErrorCode status = U_ZERO_ERROR;
  if (const char* marked =
          LIBICU(ucnv_detectUnicodeSignature)(bytes.data(), size, nullptr, &status))
    file.encoding = marked;
  const auto room = static_cast<std::int32_t>(std::min<std::size_t>(4 * bytes.size(), INT32_MAX));
  const auto buffer = std::make_unique_for_overwrite<char[]>(room);  // NOLINT(*-avoid-c-arrays)
  const std::int32_t length = LIBICU(ucnv_convert)("UTF-8", file.encoding.c_str(), buffer.get(),
                                                   room, bytes.data(), size, &status);
  if (status == U_BUFFER_OVERFLOW_ERROR) refuse(quote(file.name) + " is too large as UTF-8");
  if (U_FAILURE(status)) {
    refuse(fmt::format("{}: {} is not a known encoding", option("encoding"), quote(given)),
           "give a name such as windows-1252, windows-1251, shift_jis or utf-16le");
  }
  file.text.assign(buffer.get(), static_cast<std::size_t>(length));
  return file;
}

// Text that is not valid stays as it is.
std::string normalised(std::string_view text, UNormalization2Mode mode) {
  constexpr std::size_t growth = 4;  // No character becomes longer than that.
  if (is_ascii(text) || text.size() > max_file_size / growth) return std::string(text);
  const auto room = static_cast<std::int32_t>(growth * text.size());
  std::u16string given(growth * text.size(), 0);
  std::u16string normal = given;
  std::string result(given.size(), 0);
  UErrorCode status = U_ZERO_ERROR;
  std::int32_t length = 0;
  LIBICU(u_strFromUTF8)(given.data(), room, &length, text.data(),
                        static_cast<std::int32_t>(text.size()), &status);
  length = LIBICU(unorm2_normalize)(LIBICU(unorm2_getInstance)(nullptr, "nfc", mode, &status),
                                    given.data(), length, normal.data(), room, &status);
  LIBICU(u_strToUTF8)(result.data(), room, &length, normal.data(), length, &status);
  return U_FAILURE(status) ? std::string(text) : result.substr(0, static_cast<std::size_t>(length));
}

std::string with_hint(std::string_view message, std::string_view hint) {
  return fmt::format("{}{}{}", message, message.empty() || hint.empty() ? "" : "\n  ", hint);
}

}  // namespace

std::string composed(std::string_view text) { return normalised(text, UNORM2_COMPOSE); }
std::string decomposed(std::string_view text) { return normalised(text, UNORM2_DECOMPOSE); }

std::size_t Span::line() const {
  const Span before{file, 0, begin};
  return 1 + static_cast<std::size_t>(std::ranges::count(before.text(), '\n'));
}

Source::Source(std::string name, std::string_view bytes, const std::string& encoding) {
  SourceFile file = decode(std::move(name), bytes, encoding);
  std::string& text = file.text;
  if (text.find('\0') != std::string::npos) {
    refuse(quote(file.name) + " is not a text file",
           "save it as UTF-8 text; if it is UTF-16, give " + option("encoding", "utf-16le"));
  }
  std::size_t kept = 0;
  for (std::size_t i = text.starts_with("\uFEFF") ? 3 : 0; i < text.size(); ++i) {
    if (text[i] != '\r') {
      text[kept++] = text[i];
    } else if (text[i + 1] != '\n') {
      text[kept++] = '\n';
    }
  }
  text.resize(kept);
  file_ = std::make_shared<SourceFile>(std::move(file));
}

Source Source::read(const std::filesystem::path& path, const std::string& encoding) {
  return {path.string(), read_bytes(path), encoding};
}

std::string read_bytes(const std::filesystem::path& path) {
  const auto cannot_read = [&] {
    const std::string cause = std::generic_category().message(errno);
    refuse(fmt::format("cannot read {}: {}", quote(path.string()), cause));
  };
  const auto check_size = [&](std::uintmax_t size) {
    if (size > max_file_size) refuse(quote(path.string()) + " is larger than 1 GiB");
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"),
                                                             std::fclose);
  if (!file) cannot_read();
  std::string bytes;
  std::error_code has_no_size;  // A pipe has none.
  if (const std::uintmax_t size = std::filesystem::file_size(path, has_no_size); !has_no_size) {
    check_size(size);
    bytes.reserve(size);
  }
  std::array<char, 16384> block{};
  while (std::feof(file.get()) == 0) {
    const std::size_t count = std::fread(block.data(), 1, block.size(), file.get());
    if (std::ferror(file.get()) != 0) cannot_read();
    check_size(bytes.size() + count);
    bytes.append(block.data(), count);
  }
  return bytes;
}

// In some East Asian encodings ICU replaces a single byte by the control character SUB.
bool has_undecoded_bytes(std::string_view text) {
  return text.find("\uFFFD") != std::string_view::npos ||
         text.find('\x1A') != std::string_view::npos;
}

void require_decoded(Span span, std::string_view what) {
  if (has_undecoded_bytes(span.text())) refuse(span, fmt::format("this {} cannot be read", what));
}

void refuse(std::string_view message, std::string_view hint) {
  throw InputError(with_hint(fmt::format("error: {}", message), hint));
}

void refuse(Span span, std::string_view message, std::string_view hint) {
  if (span.file == nullptr) refuse(message, hint);
  const std::string_view text = span.file->text;
  const std::size_t begin = text.substr(0, span.begin).rfind('\n') + 1;
  const std::size_t end = std::min(text.find('\n', span.begin), text.size());
  const std::size_t column = 1 + character_count(text.substr(begin, span.begin - begin));
  std::string cause;
  if (has_undecoded_bytes(span.text())) {
    cause = fmt::format("\uFFFD marks bytes that are not {}; name the file's encoding, as in {}",
                        printable(span.file->encoding), option("encoding", "windows-1252"));
  }
  refuse_in_line(fmt::format("{}:{}:{}", printable(span.file->name), span.line(), column),
                 text.substr(begin, end - begin), span.text(), message, with_hint(cause, hint));
}

void refuse_in_line(std::string_view place, std::string_view line, std::string_view part,
                    std::string_view message, std::string_view hint) {
  const auto offset = static_cast<std::size_t>(part.data() - line.data());
  const std::string_view before =
      line.substr(0, offset).substr(offset - std::min(offset, context_bytes));
  const std::string_view rest = line.substr(offset, context_bytes);
  const std::size_t width = std::max<std::size_t>(character_count(rest.substr(0, part.size())), 1);
  throw InputError(
      with_hint(fmt::format("{}: error: {}\n  {}{}\n  {}^{}", place, message, printable(before),
                            printable(rest), std::string(character_count(before), ' '),
                            std::string(width - 1, '~')),
                hint));
}

}  // namespace odesmith
