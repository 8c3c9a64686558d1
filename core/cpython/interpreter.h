#pragma once

#include <string_view>

// An interpreter with debug info has thousands of arrays, and none of them is the user's.
namespace tensorloupe::python {

inline bool is_interpreter_state(std::string_view struct_name) {
  return struct_name == "_ts" || struct_name == "_is" || struct_name == "pyruntimestate" ||
         struct_name == "_PyInterpreterFrame" || struct_name == "_frame" || struct_name == "_typeobject";
}

inline bool is_interpreter(std::string_view module_path) {
  const std::string_view file = module_path.substr(module_path.rfind('/') + 1);
  return file.starts_with("python") || file.starts_with("libpython") ||
         module_path.find("/lib-dynload/") != std::string_view::npos;
}

}  // namespace tensorloupe::python
