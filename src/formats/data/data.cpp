#include "formats/data/data.hpp"

#include "base/text.hpp"
#include "formats/data/workbook.hpp"

namespace odesmith {

// The first bytes decide, since a name may mislead and a pipe has none.
TableFile read_tables(const std::string& name, std::string_view bytes,
                      const std::string& encoding) {
  if (bytes.starts_with("PK\3\4")) return read_workbook(name, bytes, "");
  if (bytes.starts_with("\xD0\xCF\x11\xE0")) {
    refuse(quote(name) + " is an old .xls workbook, or has a password",
           "save it as CSV, or as .xlsx without a password");
  }
  TableFile file;
  file.emplace_back(Source(name, bytes, encoding));
  return file;
}

TableFile load_tables(const TableInput& input, const std::string& encoding) {
  if (const auto* frame = std::get_if<Frame>(&input)) {
    TableFile file;
    file.emplace_back(*frame);
    return file;
  }
  const auto* path = std::get_if<std::filesystem::path>(&input);
  const TableBytes file = path != nullptr ? TableBytes::read(*path) : std::get<TableBytes>(input);
  return file.sheet.empty() ? read_tables(file.name, file.bytes, encoding)
                            : read_workbook(file.name, file.bytes, file.sheet);
}

TableBytes TableBytes::read(const std::filesystem::path& path) {
  const std::string whole = path.string();
  const std::size_t colon = whole.rfind(':');
  const std::string book = whole.substr(0, colon);
  std::error_code ignored;
  if (colon != std::string::npos && lower_case(book).ends_with(".xlsx") &&
      !std::filesystem::exists(path, ignored)) {
    return {book, read_bytes(book), whole.substr(colon + 1)};
  }
  return {whole, read_bytes(path)};
}

}  // namespace odesmith
