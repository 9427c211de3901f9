#include "formats/combine/model_file.hpp"

#include <algorithm>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "formats/combine/sedml.hpp"
#include "formats/data/archive.hpp"
#include "formats/sbml/fast.hpp"
#include "formats/sbml/markup.hpp"
#include "formats/sbml/reader.hpp"

namespace odesmith::combine {
namespace {

namespace fs = std::filesystem;

// A name as a URI gives it, counted from the folder of `from`.
fs::path beside(const fs::path& from, std::string_view name, Span asker) {
  if (name.starts_with("file:")) name.remove_prefix(name.starts_with("file://") ? 7 : 5);
  if (name.starts_with("urn:") || name.find("://") != std::string_view::npos) {
    refuse(asker, quote(name) + " is no file, and nothing is fetched",
           "put the model beside this file, and name it here");
  }
  return (from.parent_path() / name).lexically_normal();
}

sbml::Neighbours files_on_disk(const std::string& encoding) {
  return [encoding](const Source& from, const std::string& name, Span asker) {
    const fs::path path = beside(from.name(), name, asker);
    std::error_code ignored;
    if (!fs::is_regular_file(path, ignored))
      refuse(asker, "there is no file " + quote(path.string()),
             "names count from the folder of this file");
    return Source(path.string(), gunzipped(path.string(), read_bytes(path)), encoding);
  };
}

// Its members are read into memory, and can name nothing outside it.
class Omex {
 public:
  Omex(const std::string& name, std::string_view bytes, std::string encoding)
      : name_(name), encoding_(std::move(encoding)), archive_(name, bytes, "unpack it yourself") {
    const auto listing = member("manifest.xml");
    if (!listing)
      refuse(quote(name) + " is a ZIP file, but no COMBINE archive", "it has no manifest.xml");
    const sbml::Markup manifest(*listing, "omexManifest", "OMEX manifest");
    bool has_master = false;
    for (const sbml::Element content : sbml::children(manifest.root(), "content")) {
      const std::string format = lower_case(content.attribute("format").value());
      const auto is = [&](const char* kind) { return format.find(kind) != std::string::npos; };
      const bool is_sedml = is("sed-ml") || is("sedml");
      if (!is_sedml && !is("sbml")) continue;
      const std::string location = fs::path(manifest.text(content, "location")).lexically_normal();
      const bool is_master = is_sedml && manifest.flag(content, "master", false);
      if (is_master && !std::exchange(has_master, true)) simulations_.clear();
      std::vector<std::string>& list = is_sedml ? simulations_ : models_;
      if ((!is_sedml || is_master == has_master) && std::ranges::count(list, location) == 0)
        list.push_back(location);
    }
  }

  Source model(const std::string& chosen) {
    const sbml::Neighbours neighbours = [this](const Source& from, const std::string& name,
                                               Span asker) {
      return required(beside(from.name().substr(name_.size() + 1), name, asker), asker);
    };
    const bool is_model = std::ranges::count(models_, chosen) > 0;
    if (is_model || (simulations_.empty() && chosen.empty() && models_.size() == 1))
      return sbml::flattened(required(is_model ? chosen : models_[0], {}), neighbours);
    if (simulations_.empty() && models_.empty()) refuse(quote(name_) + " holds no SBML model");
    if (simulations_.empty())
      refuse("choose a model of " + quote(name_) + " with " + option("model"),
             suggestion(chosen, models_));
    std::vector<Source> files;
    files.reserve(simulations_.size());
    for (const std::string& location : simulations_) files.push_back(required(location, {}));
    const std::string bare =
        models_.empty() ? "" : option("model", printable(models_[0])) + " reads the model alone";
    return time_course(files, chosen, neighbours, bare);
  }

 private:
  std::optional<Source> member(const std::string& location) {
    std::optional<std::string> bytes = archive_.unpack(location);
    if (!bytes) bytes = archive_.unpack("./" + location);
    if (!bytes) return std::nullopt;
    return Source(name_ + "/" + printable(location), *bytes, encoding_);
  }

  Source required(const std::string& location, Span asker) {
    if (auto found = member(location.substr(location.starts_with('/') ? 1 : 0))) return *found;
    const std::string message = quote(name_) + " has no member " + quote(location);
    asker.file != nullptr ? refuse(asker, message) : refuse(message);
  }

  std::string name_, encoding_;
  ZipArchive archive_;
  std::vector<std::string> models_, simulations_;
};

bool is_sedml(const Source& source) {
  const std::string_view text = source.text();
  const std::size_t own = text.find("sedML");
  return own != std::string_view::npos && own < text.find("sbml");
}

}  // namespace

ModelFile open_model_file(const fs::path& file, const std::string& name,
                          const std::string& encoding, bool ignore_fast) {
  const std::string bytes = gunzipped(file.string(), read_bytes(file));
  ModelFile result;
  if (bytes.starts_with("PK\3\4") || lower_case(file.extension().string()) == ".omex") {
    result.source = Omex(file.string(), bytes, encoding).model(name);
  } else if (const Source source(file.string(), bytes, encoding); !sbml::is_sbml(source)) {
    if (ignore_fast) refuse(option("ignore_fast") + ": only SBML has fast reactions");
    return {source, name};
  } else if (is_sedml(source)) {
    result.source = time_course(std::array{source}, name, files_on_disk(encoding), "");
  } else {
    result = {sbml::flattened(source, files_on_disk(encoding)), name};
  }
  if (ignore_fast) result.source = sbml::without_fast_marks(result.source);
  return result;
}

}  // namespace odesmith::combine
