// Inductor makes a module of each fused kernel, and leaves its source beside that:
//
//   extern "C" void kernel(float* in_out_ptr0, const float* in_ptr0, float* out_ptr0, const int64_t ks0)
//
// A script of its own calls it through kernel_py, with a tuple that has a tensor for each pointer.
#include "core/libraries/torch/compiled.h"

#include "core/base/text.h"
#include "core/cpython/frames.h"
#include "core/io/file.h"
#include "core/libraries/torch/call.h"

namespace tensorloupe::torch {
namespace {

struct KernelArgument {
  std::size_t position;
  std::string name;
  bool is_written;
  bool is_read;
};

class CompiledKernel final : public Shortcut {
 public:
  CompiledKernel(std::string_view source, PlainTensors& plain) : plain_(plain) {
    const std::size_t start = source.find(" kernel(", source.find("extern \"C\""));
    if (start == std::string_view::npos) throw Error(ErrorKind::Unsupported, "its source has no kernel", "");
    source = source.substr(start, source.find("// Python bindings") - start);
    const std::string declaration(source.substr(0, source.find(')') + 1));
    const std::vector<std::string> parameters = parameter_types(declaration);
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const std::string parameter(trim(parameters[i]));
      const std::string name = parameter.substr(parameter.find_last_of("* ") + 1);
      if (parameter.find('*') != std::string::npos)
        arguments_.push_back({i, name, !parameter.starts_with("const "), !name.starts_with("out_ptr")});
    }
    count_ = std::ssize(parameters);
    while (!source.empty()) add_constants(take_line(source));
  }

  void handle(Tracer& tracer) {
    if (tracer.is_nested()) return;
    try {
      check_on_return(operation_at(tracer), tracer, [](Operation&, Tracer&) {});
    } catch (const Error& error) {
      tracer.skip("a compiled kernel", error.what());
    }
  }

  void enter(LiveCall& call) override {
    if (call.is_nested()) return;
    if (tensor_offset_ == 0 || call.modes().verifies)
      return call.consult([&](Tracer& tracer) { handle(tracer); });
    plain_.await(call);
    const auto save = [&](const LiveTensor& tensor) { return call.save(tensor), true; };
    for (const KernelArgument& argument : arguments_) {
      if (argument.is_written && argument.is_read) plain_.visit(impl_of(call, argument), save);
    }
  }

  void leave(LiveCall& call, bool has_returned) override {
    const auto those = [&](bool KernelArgument::* is_wanted) {
      return [&, is_wanted](LiveCall::Visit visit) {
        return std::ranges::all_of(arguments_, [&](const KernelArgument& argument) {
          return !(argument.*is_wanted) || plain_.visit(impl_of(call, argument), visit);
        });
      };
    };
    if (!has_returned || call.result() == 0 ||
        call.pass(those(&KernelArgument::is_written), those(&KernelArgument::is_read)))
      return;
    call.consult([&](Tracer& tracer) {
      for (const KernelArgument& argument : arguments_)
        plain_.learn(tracer.scope(), {impl_of(call, argument)});
      handle(tracer);
    });
  }

 private:
  // A reduction's start is none that it writes.
  void add_constants(std::string_view line) {
    if (line.find("_acc") != std::string_view::npos) return;
    if (line.find("quiet_NaN()") != std::string_view::npos) constants_.push_back(NAN);
    if (line.find("infinity()") != std::string_view::npos)
      constants_.push_back(line.find("-std::numeric_limits") != std::string_view::npos ? -HUGE_VAL
                                                                                       : HUGE_VAL);
  }

  std::uint64_t impl_of(const LiveCall& call, const KernelArgument& argument) const {
    return load(load(call.argument(1) + items_offset_ + (argument.position * kWord)) + tensor_offset_);
  }

  // Only the line of the script that calls it has that.
  static std::string name_at(Tracer& tracer) {
    std::string name = "a compiled kernel";
    attempt([&] {
      const Scope scope = tracer.scope();
      const python::Frame frame = python::innermost_frame(scope, python::release_of(scope), tracer.thread());
      const std::string script = open_file(frame.file()).text();
      std::string_view rest = script;
      for (std::int64_t line = 1; line < frame.line() && !rest.empty(); ++line) take_line(rest);
      const std::string_view called = trim(rest.substr(0, rest.find('(')));
      if (!called.empty() && std::ranges::all_of(called, is_word_character)) name = called;
    });
    return name;
  }

  Operation operation_at(Tracer& tracer) {
    const Scope scope = tracer.scope();
    const python::Object tuple(scope, {tracer.argument(1)});
    const std::optional<python::Object::Items> items = tuple.items();
    if (!items || items->count != count_)
      throw Error(ErrorKind::Unsupported, "its arguments do not fit its source", "");
    if (name_.empty()) name_ = name_at(tracer);
    Operation operation{
        .op = name_,
        .type_name = "at::Tensor",
        .note = "torch.compile has fused this kernel; with TORCHDYNAMO_DISABLE=1, a hunt names the operation",
        .constants = constants_};
    std::uint64_t offset = 0;
    for (const KernelArgument& argument : arguments_) {
      const python::Object object(scope,
                                  scope.memory->read_pointer(items->first + (argument.position * kWord)));
      const Address impl = scope.memory->read_pointer(tensor_field(object));
      if (argument.is_written) operation.outputs.push_back(tensor_of_impl(impl, argument.name));
      if (argument.is_read) operation.inputs.push_back(tensor_of_impl(impl, argument.name));
      offset = tensor_field(object).value - object.address().value;
    }
    items_offset_ = items->first.value - tuple.address().value;
    tensor_offset_ = offset;
    return operation;
  }

  PlainTensors& plain_;
  std::vector<KernelArgument> arguments_;
  std::int64_t count_ = 0;
  std::vector<double> constants_;
  std::string name_;

  // In a tuple and in a torch.Tensor. They are learnt at the first call.
  std::atomic<std::uint64_t> items_offset_ = 0;
  std::atomic<std::uint64_t> tensor_offset_ = 0;
};

}  // namespace

Coverage compiled_kernel_in(const LoadedCode& code, PlainTensors& plain) {
  Coverage coverage{"torch.compile's kernels"};
  attempt([&] {
    const auto kernel = std::make_shared<CompiledKernel>(
        open_file(Path(code.path()).replace_extension(".cpp")).text(), plain);
    coverage.add(
        code, "_ZL9kernel_pyP7_objectS0_", Site::Use::Always,
        [kernel](Tracer& tracer) { kernel->handle(tracer); }, kernel);
  });
  if (!coverage.sites.empty()) return coverage;
  return {.blind_spot =
              "torch.compile has made code that is not followed, such as a C++ wrapper. "
              "TORCHDYNAMO_DISABLE=1 runs "
              "the operations one by one"};
}

}  // namespace tensorloupe::torch
