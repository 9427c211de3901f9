#include "formats/data/archive.hpp"

#include <zip.h>
#include <zlib.h>

#include "base/source.hpp"
#include "base/text.hpp"
#include "odesmith/shared_library.hpp"

namespace odesmith {
namespace {

// Parsed XML takes six times the memory of its text.
constexpr std::size_t max_unpacked = std::size_t{512} << 20U;

const SharedLibrary& libzip() {
  static const SharedLibrary library(ODESMITH_LIBZIP, "reading a workbook or an archive",
                                     "install libzip; a sheet may be saved as CSV instead");
  return library;
}

const SharedLibrary& zlib() {
  static const SharedLibrary library("libz.so.1", "reading a .gz file",
                                     "install zlib, or unpack the file");
  return library;
}

#define LIBZIP(function) SHARED_FUNCTION(libzip, function)
#define ZLIB(function) SHARED_FUNCTION(zlib, function)

}  // namespace

ZipArchive::ZipArchive(std::string name, std::string_view bytes, std::string remedy)
    : name_(std::move(name)), remedy_(std::move(remedy)), zip_(nullptr, LIBZIP(zip_discard)) {
  zip_source_t* source = LIBZIP(zip_source_buffer_create)(bytes.data(), bytes.size(), 0, nullptr);
  if (source == nullptr) throw std::bad_alloc();
  zip_.reset(LIBZIP(zip_open_from_source)(source, ZIP_RDONLY, nullptr));
  if (zip_) return;
  LIBZIP(zip_source_free)(source);
  refuse_as_damaged();
}

std::optional<std::string> ZipArchive::unpack(const std::string& member) {
  zip_stat_t entry{};
  if (LIBZIP(zip_stat)(zip_.get(), member.c_str(), ZIP_FL_NOCASE, &entry) != 0) return std::nullopt;
  if (entry.size > max_unpacked - unpacked_)
    refuse(quote(name_) + " unpacks to more than 512 MiB", remedy_);
  unpacked_ += entry.size;
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(
      LIBZIP(zip_fopen_index)(zip_.get(), entry.index, 0), LIBZIP(zip_fclose));
  if (!file) refuse_as_damaged();
  std::string content(entry.size, '\0');
  const zip_int64_t count = LIBZIP(zip_fread)(file.get(), content.data(), content.size());
  // The checksum is compared only when a read finds the end.
  char beyond = 0;
  if (count != static_cast<zip_int64_t>(entry.size) ||
      LIBZIP(zip_fread)(file.get(), &beyond, 1) != 0)
    refuse_as_damaged();
  return content;
}

void ZipArchive::refuse_as_damaged() const {
  refuse(quote(name_) + " is damaged or incomplete", "get it again, or " + remedy_);
}

std::string gunzipped(const std::string& name, std::string bytes) {
  constexpr int gzip_window = 15 + 16;
  if (!bytes.starts_with("\x1f\x8b")) return bytes;
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(bytes.data()),
                  .avail_in = static_cast<uInt>(bytes.size())};
  if (ZLIB(inflateInit2_)(&stream, gzip_window, ZLIB_VERSION, sizeof stream) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> end(&stream, ZLIB(inflateEnd));
  std::string text;
  std::array<char, 1U << 15U> piece{};
  for (int status = Z_OK; status != Z_STREAM_END || stream.avail_in > 0;) {
    if (status == Z_STREAM_END) ZLIB(inflateReset)(&stream);  // Another member follows.
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    status = ZLIB(inflate)(&stream, Z_NO_FLUSH);
    text.append(piece.data(), piece.size() - stream.avail_out);
    if (status != Z_OK && status != Z_STREAM_END)
      refuse(quote(name) + " is damaged or incomplete", "get it again");
    if (text.size() > max_unpacked) refuse(quote(name) + " unpacks to more than 512 MiB");
  }
  return text;
}

}  // namespace odesmith
