#include "formats/sbml/flatten.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sbml/SBMLTypes.h>
#include <sbml/conversion/ConversionProperties.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <deque>
#include <fstream>
#include <map>
#include <memory>

#include "base/text.hpp"
#include "formats/sbml/schema.hpp"
#include "odesmith/shared_library.hpp"

LIBSBML_CPP_NAMESPACE_USE

namespace odesmith::sbml {
namespace {

// libSBML reads by recursion, and nests a sum as deeply as it has terms.
constexpr std::size_t max_nesting = 500;
constexpr std::ptrdiff_t max_operands = 5000;
constexpr std::size_t max_files = 200, max_submodel_depth = 50;
constexpr double max_flat_elements = 2e6;
constexpr const char* comp_uri = "http://www.sbml.org/sbml/level3/version1/comp/version1";

const SharedLibrary& libsbml() {
  static const SharedLibrary library(ODESMITH_LIBSBML, "reading SBML with submodels",
                                     "install libSBML 5.19 or later, and build odesmith again");
  return library;
}

#define LIBSBML(function) SHARED_FUNCTION(libsbml, function)

bool is_of_package(Element element, std::string_view package) {
  return package_of(namespace_of(prefix_of(element.name()), element)) == package;
}

double element_count(Element element) {
  double count = 1;
  for (const Element one : children(element)) count += element_count(one);
  return count;
}

// libSBML stumbles over faulty drawings. Of annotations, only those that we read are kept.
void remove_decoration(Element element) {
  const bool has_meaning =
      name_of(element) == "functionDefinition" || child(child(element, "annotation"), "timeCourse");
  for (const Element one : children(element)) {
    const std::string_view name = name_of(one);
    if (name == "notes" || (name == "annotation" && !has_meaning) ||
        (name.starts_with("listOf") &&
         (is_of_package(one, "layout") || is_of_package(one, "render") ||
          is_of_package(one, "groups")))) {
      element.remove_child(one);
    } else if (name != "math" && name != "annotation") {
      remove_decoration(one);
    }
  }
}

// libSBML finds the package only under its usual prefix, and crashes otherwise.
void use_comp_prefix(Element element) {
  for (const Element one : children(element)) use_comp_prefix(one);
  const auto is_comp = [&](std::string_view name) {
    return package_of(namespace_of(prefix_of(name), element)) == "comp";
  };
  const auto rename = [](auto node) {
    const std::string_view name = node.name();
    node.set_name(("comp:" + std::string(name.substr(name.find(':') + 1))).c_str());
  };
  if (is_comp(element.name())) rename(element);
  std::vector<pugi::xml_attribute> declarations;
  for (const pugi::xml_attribute one : element.attributes()) {
    const std::string_view name = one.name();
    if (name.starts_with("xmlns")) {
      if (package_of(one.value()) == "comp") declarations.push_back(one);
    } else if (!prefix_of(name).empty() && is_comp(name)) {
      rename(one);
    }
  }
  for (const pugi::xml_attribute one : declarations) element.remove_attribute(one);
}

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::error_code ignored;
    std::string name = std::filesystem::temp_directory_path(ignored) / "odesmith-XXXXXX";
    if (mkdtemp(name.data()) == nullptr)
      refuse("cannot make a temporary folder for the submodels", "set TMPDIR");
    path_ = std::filesystem::absolute(name);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  void write(const std::string& name, const std::string& text) const {
    if (!(std::ofstream(path_ / name, std::ios::binary) << text << std::flush))
      refuse("cannot write to the temporary folder " + quote(path_.string()));
  }
  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// libSBML crashes on some faulty submodels, so it works in a process of its own. The result is
// empty if that has crashed. The last character in the pipe tells the text from an error.
std::string from_own_process(const std::function<std::string()>& work) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return work();
  const pid_t process = fork();
  if (process == 0) {
    std::signal(SIGSEGV, [](int) { _exit(1); });
    std::string answer;
    try {
      answer = work() + '\1';
    } catch (const std::exception& error) {
      answer = error.what() + std::string(1, '\2');
    }
    std::FILE* pipe = fdopen(ends[1], "w");
    std::fwrite(answer.data(), 1, answer.size(), pipe);
    _exit(std::fclose(pipe));
  }
  close(ends[1]);
  std::string answer;
  std::array<char, 1U << 14U> piece{};
  for (ssize_t count = 1; count > 0 || (count < 0 && errno == EINTR);) {
    count = read(ends[0], piece.data(), piece.size());
    if (count > 0) answer.append(piece.data(), static_cast<std::size_t>(count));
  }
  close(ends[0]);
  if (process < 0) return work();
  waitpid(process, nullptr, 0);
  const char mark = answer.empty() ? '\0' : answer.back();
  if (mark != '\1' && mark != '\2') return {};
  answer.pop_back();
  if (mark == '\2') throw InputError(answer);
  return answer;
}

// A model with the files that it includes. libSBML gets checked copies under names of our own, so
// that it opens nothing else.
class Assembly {
 public:
  Assembly(const Source& source, const Neighbours& neighbours) {
    add(source);
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
    for (std::size_t k = 0; k < files_.size(); ++k) {
      const Markup& file = files_[k];
      for (Element external : children(child(file.root(), "listOfExternalModelDefinitions"),
                                       "externalModelDefinition")) {
        pugi::xml_attribute name = attribute(external, "source");
        const std::size_t index = add(neighbours(file.source(), name.value(), file.span(external)));
        included_[external] = index;
        name.set_value(name_of_copy(index).c_str());
        external.remove_attribute(attribute(external, "md5"));
      }
    }
    size_of(0, child(files_[0].root(), "model"), 0);
  }

  std::string flatten() const {
    std::optional<TemporaryFolder> folder;
    for (std::size_t k = 0; k < files_.size() && !included_.empty(); ++k) {
      if (k == 0) folder.emplace();
      folder->write(name_of_copy(k), files_[k].written());
    }
    libsbml();
    std::string text = from_own_process([&] {
      return convert(folder ? folder->path() / name_of_copy(0) : std::filesystem::path());
    });
    if (text.empty()) fail("look for a replacement, a deletion or a port that is incomplete");
    return text;
  }

 private:
  // Without a `copy` to read, the model includes no file.
  std::string convert(const std::filesystem::path& copy) const {
    const std::unique_ptr<SBMLDocument_t, void (*)(SBMLDocument_t*)> file(
        copy.empty() ? LIBSBML(readSBMLFromString)(files_[0].written().c_str())
                     : LIBSBML(readSBMLFromFile)(copy.c_str()),
        LIBSBML(SBMLDocument_free));
    refuse_errors(file.get());
    const std::unique_ptr<ConversionProperties_t, void (*)(ConversionProperties_t*)> options(
        LIBSBML(ConversionProperties_create)(), LIBSBML(ConversionProperties_free));
    // Validation would also refuse faults of units, which change no number.
    for (const auto& [key, value] : {std::pair{"flatten comp", 1}, {"performValidation", 0}}) {
      LIBSBML(ConversionProperties_addOptionWithKey)(options.get(), key);
      LIBSBML(ConversionProperties_setBoolValue)(options.get(), key, value);
    }
    const int status = LIBSBML(SBMLDocument_convert)(file.get(), options.get());
    refuse_errors(file.get());
    if (status != LIBSBML_OPERATION_SUCCESS) fail("");
    const std::unique_ptr<char, void (*)(void*)> text(LIBSBML(writeSBMLToString)(file.get()),
                                                      std::free);
    if (!text) throw std::bad_alloc();
    return text.get();
  }

  static std::string name_of_copy(std::size_t index) { return fmt::format("{}.xml", index); }

  std::size_t add(const Source& source) {
    for (std::size_t k = 0; k < files_.size(); ++k) {
      if (files_[k].source().name() == source.name()) return k;
    }
    const Markup& file = files_.emplace_back(source, "sbml", "SBML");
    if (files_.size() > max_files) file.fail(file.root(), "a model may include at most 200 files");
    remove_decoration(file.root());
    file.limit_nesting(max_nesting, max_operands);
    use_comp_prefix(file.root());
    if (file.number(file.root(), "level") != 3)
      file.fail(file.root(), "submodels need SBML Level 3", "convert this file");
    set_attribute(file.root(), "xmlns:comp", comp_uri);
    set_attribute(file.root(), "comp:required", "true");
    return files_.size() - 1;
  }

  // The elements of a model once it is flat. Refuses one that holds itself, or is too large.
  double size_of(std::size_t index, Element model, std::size_t depth) {
    if (const auto known = sizes_.find(model); known != sizes_.end()) return known->second;
    const Markup& file = files_[index];
    if (depth > max_submodel_depth)
      file.fail(model, "this model holds itself, or submodels nest more than 50 deep");
    const auto size_by_id = [&](std::size_t in, std::string_view id, Element user) {
      const Element root = files_[in].root();
      std::vector<Element> models = children(child(root, "listOfModelDefinitions"));
      std::ranges::copy(children(child(root, "listOfExternalModelDefinitions")),
                        std::back_inserter(models));
      models.push_back(child(root, "model"));
      for (const Element one : models) {
        if (id.empty() ? one == models.back() : attribute(one, "id").value() == id)
          return size_of(in, one, depth + 1);
      }
      file.fail(user, "there is no model " + quote(id));
    };
    if (const auto other = included_.find(model); other != included_.end())
      return size_by_id(other->second, attribute(model, "modelRef").value(), model);
    double size = element_count(model);
    for (const Element submodel : children(child(model, "listOfSubmodels"), "submodel"))
      size += size_by_id(index, attribute(submodel, "modelRef").value(), submodel);
    if (size > max_flat_elements)
      file.fail(model, "with its submodels this model has more than 2 million elements");
    return sizes_[model] = size;
  }

  [[noreturn]] void fail(std::string_view cause) const {
    files_[0].fail(files_[0].root(), "libSBML cannot write out the submodels of this file",
                   printable(cause));
  }

  void refuse_errors(SBMLDocument_t* file) const {
    // The last error is the most particular, and so is the last line of its message.
    for (unsigned i = LIBSBML(SBMLDocument_getNumErrors)(file); i-- > 0;) {
      const XMLError_t* error = LIBSBML(SBMLDocument_getError)(file, i);
      if (LIBSBML(XMLError_isError)(error) == 0 && LIBSBML(XMLError_isFatal)(error) == 0) continue;
      const char* whole = LIBSBML(XMLError_getMessage)(error);
      std::string_view message = whole == nullptr ? "" : whole;
      message = message.substr(0, message.find_last_not_of(" \n") + 1);
      fail(trim(message.substr(message.rfind('\n') + 1)));
    }
  }

  std::deque<Markup> files_;
  std::map<Element, std::size_t> included_;  // The file of each external model.
  std::map<Element, double> sizes_;
};

}  // namespace

Source flattened(const Source& source, const Neighbours& neighbours) {
  if (source.text().find("/comp/version") == std::string_view::npos) return source;
  const Markup markup(source, "sbml", "SBML");
  if (children(child(child(markup.root(), "model"), "listOfSubmodels")).empty()) return source;
  return {source.name() + " (flattened)", Assembly(source, neighbours).flatten()};
}

}  // namespace odesmith::sbml
