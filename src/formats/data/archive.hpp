#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct zip;

namespace odesmith {

/// A ZIP file in memory, which must outlive it. A damaged or huge one is refused.
class ZipArchive {
 public:
  /// `remedy` is the hint of a refusal.
  ZipArchive(std::string name, std::string_view bytes,
             std::string remedy = "save the sheet as CSV");

  /// The content of `member`, or nothing if there is no such member.
  std::optional<std::string> unpack(const std::string& member);

  [[noreturn]] void refuse_as_damaged() const;

 private:
  std::string name_, remedy_;
  std::unique_ptr<zip, void (*)(zip*)> zip_;
  std::size_t unpacked_ = 0;
};

/// The content of a gzip file, with the same refusals. Other bytes are returned as they are.
std::string gunzipped(const std::string& name, std::string bytes);

}  // namespace odesmith
