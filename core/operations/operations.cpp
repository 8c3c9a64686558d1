#include "core/operations/operations.h"

#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/fields.h"
#include "core/base/text.h"
#include "core/syntax/glob.h"
#include "core/target/device/device_access.h"

namespace tensorloupe {
namespace {

class StatelessFinder final : public OperationFinder {
 public:
  StatelessFinder(std::vector<std::string> marks, std::function<Coverage(const LoadedCode&)> search)
      : marks_(std::move(marks)), search_(std::move(search)) {}
  std::vector<std::string> marks() const override { return marks_; }
  Coverage search(const LoadedCode& code) override { return search_(code); }

 private:
  std::vector<std::string> marks_;
  std::function<Coverage(const LoadedCode&)> search_;
};

}  // namespace

void OperationTensor::lose(Range range) {
  overwritten = range;
  open = [](const Scope&) -> Tensor {
    throw Error(ErrorKind::Freed, "the operation has overwritten or freed this input",
                "stop before the operation to see it");
  };
}

std::optional<Address> Coverage::add(const LoadedCode& code, std::string_view name, Site::Use use,
                                     Tracer::Handler handler, std::shared_ptr<Shortcut> shortcut) {
  const std::optional<LoadedCode::Symbol> symbol = code.symbol(name);
  if (!symbol) return std::nullopt;
  sites.push_back({code.place_of(*symbol), use, std::move(handler), std::move(shortcut)});
  return sites.back().code.begin;
}

void Coverage::add_all(const LoadedCode& code, std::string_view prefix, Site::Use use,
                       const Tracer::Handler& handler, const std::shared_ptr<Shortcut>& shortcut) {
  for (const LoadedCode::Symbol& symbol : code.symbols_starting(prefix))
    sites.push_back({code.place_of(symbol), use, handler, shortcut});
}

std::unique_ptr<OperationFinder> stateless_finder(std::vector<std::string> marks,
                                                  std::function<Coverage(const LoadedCode&)> search) {
  return std::make_unique<StatelessFinder>(std::move(marks), std::move(search));
}

Tracer::Handler count_as_unseen(std::string op, std::string reason) {
  return [op = std::move(op), reason = std::move(reason)](Tracer& tracer) {
    if (!tracer.is_nested()) tracer.skip(op, reason);
  };
}

std::unique_ptr<OperationFinder> unseen_library(std::string name, const std::vector<std::string>& entries) {
  const std::string reason = std::move(name) + "'s operations are not followed; --fast works on any code";
  return stateless_finder(entries, [reason, entries](const LoadedCode& code) {
    Coverage coverage;
    for (const std::string& entry : entries) {
      for (const LoadedCode::Symbol& symbol : code.symbols_starting(entry)) {
        if (!entry.starts_with("_Z") && symbol.name != entry) continue;
        coverage.sites.push_back({code.place_of(symbol), Site::Use::UnlessFast,
                                  count_as_unseen(without_parameters(demangled(symbol.name)), reason)});
      }
    }
    return coverage;
  });
}

SourceFrame source_frame(const python::Frame& frame, const std::vector<python::Frame>& stack) {
  const std::string file = frame.file();
  const auto matches = [&](const std::string& glob) { return matches_glob(glob, file); };
  const bool is_users =
      frame.is_users() && std::ranges::none_of(from_libraries<&Library::generated_scripts>(), matches);
  const python::Cell cell = python::cell_of(frame, stack);
  return {frame.function(), file, frame.line(), "", is_users, cell.number, cell.text};
}

Tensor tensor_at(const Scope& scope, const std::string& type_name, Address address) try {
  const Reading reading = read_held(Value(declared_type(type_name), scope, address));
  if (const auto* untyped = std::get_if<Untyped>(&reading)) throw Error(untyped->reason);
  return std::get<Tensor>(reading);
} catch (const Error& error) {
  // A hunt has no --copy.
  if (is_about_copy(error)) throw Error(error.kind(), error.cause(), "run it on the CPU");
  throw;
}

}  // namespace tensorloupe
