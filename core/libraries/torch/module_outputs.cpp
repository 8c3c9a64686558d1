#include "core/libraries/torch/module_outputs.h"

#include "core/cpython/names.h"
#include "core/libraries/torch/call.h"
#include "core/libraries/torch/compiled.h"
#include "core/libraries/torch/consulted_calls.h"

namespace tensorloupe::torch {
namespace {

// A tensor; or those in a tuple, a list or a dict, such as the outputs of Hugging Face's models.
void add_tensors_in(const python::Object& object, int depth, std::vector<OperationTensor>& tensors) {
  constexpr int kDeepest = 3;
  constexpr std::size_t kMost = 64;
  if (depth == kDeepest || tensors.size() == kMost) return;
  Memory& memory = object.memory();
  if (python::has_gradient(object))
    return tensors.push_back(tensor_of_impl(memory.read_pointer(tensor_field(object)), ""));
  const python::Object::Items items = object.items().value_or(python::Object::Items{});
  for (std::int64_t i = 0; i < std::min<std::int64_t>(items.count, kMost); ++i)
    add_tensors_in(object.other(memory.read_pointer(items.first + (i * kWord))), depth + 1, tensors);
  if (!object.is_a("dict")) return;
  python::for_each_in_order(object, python::release_of(object.scope()),
                            [&](const python::Object& /*key*/, Address value) {
                              return add_tensors_in(object.other(value), depth + 1, tensors), true;
                            });
}

std::optional<BegunCall> module_call(CallStacks& stacks, Tracer& tracer) {
  const Scope scope = tracer.scope();
  const Address self{tracer.argument(0)};
  Operation operation{.op = kModuleOp, .type_name = "at::Tensor", .has_inner_operations = true};
  tracer.carefully([&] {
    const python::Object module(scope, self);
    if (tracer.is_nested() || !is_module(module, python::release_of(scope))) return;
    const std::string path =
        stacks.locate(stacks.position(scope, tracer.thread()), scope, self).module.value_or("");
    operation.name = path.empty() ? module.type().name() : path;
    operation.locate = [path] { return ModelLocation{path}; };
    operation.recorded_module = {operation.name};
  });
  if (operation.name.empty()) return std::nullopt;
  const auto finish = [](Operation& done, std::uint64_t result, const Scope& later) {
    if (result != 0) add_tensors_in({later, {result}}, 0, done.outputs);
  };
  return BegunCall{std::move(operation), finish, true};
}

}  // namespace

Site module_site(Range code, DeviceCalls& devices) {
  return consulted_site(code, Site::Use::Context, devices, [&devices](Tracer& tracer, bool& /*may_write*/) {
    return module_call(devices.training().stacks(), tracer);
  });
}

}  // namespace tensorloupe::torch
