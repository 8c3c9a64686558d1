#pragma once

#include "core/adapters/adapter.h"
#include "core/adapters/collections.h"
#include "core/adapters/style.h"
#include "core/io/format.h"

namespace tensorloupe {

namespace python {
class Object;
}
class OperationFinder;
struct DeviceRuntime;

// A class that is one number, such as a library's float16.
struct ElementClass {
  std::string_view name;
  std::string_view dtype;
};

// A Python class whose objects are tensors. `name` is that of the class, or of one of its bases.
struct PythonClass {
  bool (*matches)(std::string_view name);
  Reading (*read)(const python::Object& object, std::string_view name, Part part);
  bool has_gradient = false;    // Then `.grad` and `.data` work too.
  bool is_mostly_text = false;  // Then a search takes it only from a variable.
};

// A Python class whose __getattr__ and __getitem__ look in some of its own dicts.
struct PythonContainer {
  std::string_view name;
  std::vector<std::string> dicts;
  std::vector<std::string_view> sequences;  // The subclasses in which an int is a position in the last dict.
};

namespace schemes {
struct Layout;
}

// All that the rest of the core knows of a library. Each folder in core/libraries returns one.
struct Library {
  std::vector<std::span<const Adapter>> adapters;
  std::vector<CollectionClass> collections;
  std::vector<ModelClass> model_classes;
  std::vector<ElementClass> element_classes;
  std::vector<std::string_view> complex_classes;  // Templates that are laid out as std::complex.
  std::vector<const Format*> formats;
  // Each may see one tensor in the entries of any format's file, and then sets `whole`.
  std::vector<void (*)(const Format&, const Bytes& file, FileContents&, Job&)> file_layouts;
  std::vector<const schemes::Layout*> weight_layouts;  // In its quantized checkpoints.
  std::vector<Style> styles;
  std::vector<PythonClass> python_classes;
  std::vector<PythonContainer> python_containers;

  // For --as: another name of a type, and the adapter's.
  std::vector<std::pair<std::string_view, std::string_view>> type_aliases;

  // How an inline namespace starts whose name varies between builds: "outer::PREFIX".
  std::vector<std::string_view> inline_namespaces;

  // Each stands for all the types whose names start with it.
  std::vector<std::string_view> type_prefixes;

  // For $return. The debug info does not tell whether a destructor that a class declares is the default.
  std::vector<std::string_view> returned_in_memory;
  std::vector<std::string_view> returned_as_members;

  // For --copy. A thread that is in such code may hold a lock that a copy needs: see RuntimeCode.
  std::vector<const DeviceRuntime*> device_runtimes;
  std::vector<std::string_view> runtime_modules;
  std::vector<std::string_view> runtime_functions;
  // Each is `int f(int device, void** stream)`, and gives the stream that the thread is using on a GPU.
  std::vector<std::string_view> stream_getters;

  // For tensor-hunt.
  std::vector<std::unique_ptr<OperationFinder> (*)()> operation_finders;
  std::vector<std::string_view> header_folders;     // Code from such a path is not the user's own.
  std::vector<std::string> generated_scripts;       // Nor is Python whose file matches such a glob.
  std::vector<std::string_view> python_packages;    // Its own.
  std::vector<std::string> printing_scripts;        // What these compute is only for a tensor's text.
  std::vector<std::string_view> binding_functions;  // How those start that Python calls in the library.

  // For a module's path in another library, the names that this one may give it. The likeliest comes first.
  std::vector<std::vector<std::string> (*)(const std::string& path)> ported_modules;
};

// In the order of core/libraries/CMakeLists.txt, from which its definition is generated.
const std::vector<Library>& all_libraries();

// One of those lists, of all the libraries together.
template <auto member>
const auto& from_libraries() {
  static const auto all = [] {
    std::remove_cvref_t<decltype(Library{}.*member)> items;
    for (const Library& library : all_libraries())
      items.insert(items.end(), (library.*member).begin(), (library.*member).end());
    return items;
  }();
  return all;
}

}  // namespace tensorloupe
