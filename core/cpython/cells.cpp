// IPython compiles each cell under the name of a file that it need not write. Its compiler maps that name to
// the cell's number, and `linecache` has the text.
#include "core/base/text.h"
#include "core/cpython/frames.h"
#include "core/cpython/names.h"

namespace tensorloupe::python {

Cell cell_of(const Frame& frame, const std::vector<Frame>& stack) {
  const std::string file = frame.file();
  if (file.find("ipykernel_") == std::string::npos && !file.starts_with("<ipython-input-")) return {};
  Cell cell;
  for (const Frame& outer : stack) {
    const std::optional<Object> shell =
        outer.function() == "InteractiveShell.run_code" ? outer.self() : std::nullopt;
    if (!shell) continue;
    const Scope& scope = shell->scope();
    attempt([&] {
      const Address names = attribute(scope, attribute(scope, shell->address(), "compile"), "_filename_map");
      cell.number = integer(scope, item(scope, names, file));
    });
    attempt([&] {
      const Address modules = attribute(scope, outer.global("sys").value_or(Address{}), "modules");
      const Address cache = attribute(scope, item(scope, modules, std::string("linecache")), "cache");
      const auto at = [&](Address list, std::int64_t index) {
        const std::optional<Object::Items> items = Object(scope, list).items();
        if (!items || index < 0 || index >= items->count) throw unexpected_layout("linecache");
        return scope.memory->read_pointer(items->first + (kWord * index));
      };
      const Address line = at(at(item(scope, cache, file), 2), frame.line().value_or(0) - 1);
      cell.text = trim(text_of({scope, line}, release_of(scope)));
    });
  }
  return cell;
}

}  // namespace tensorloupe::python
