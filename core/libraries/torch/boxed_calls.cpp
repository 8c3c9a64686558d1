// torch.ops and TorchScript call an operator through one lambda, which holds its OperatorHandle and takes a
// vector of IValues. The arguments are the last of those, and the results replace them. In bytes:
//
//   OperatorEntry  0 its name; 32 its overload; 64 its FunctionSchema. A handle starts with a pointer to it.
//   FunctionSchema the same two strings; vectors of Arguments: 64 the arguments, 88 the results
//   Argument       0 its name; 96 null or an AliasInfo, with "is written" at 136; 104 "is a keyword"
#include "core/libraries/torch/boxed_calls.h"

#include <algorithm>

#include "core/libraries/torch/ivalues.h"

namespace tensorloupe::torch {
namespace {

constexpr std::int64_t kArgumentBytes = 112;

// Any of them may hold tensors.
std::vector<Schema::Item> items_in_schema(Memory& memory, Address vector) {
  std::vector<Schema::Item> items;
  for (const Address argument : items_of_vector(memory, vector, kArgumentBytes)) {
    const Address alias = memory.read_pointer(argument + 96);
    items.push_back({.name = text_at(memory, argument),
                     .is_tensor = true,
                     .is_alias = !alias.is_null(),
                     .is_written = !alias.is_null() && memory.read_unsigned(alias + 136, 1) != 0,
                     .is_keyword = memory.read_unsigned(argument + 104, 1) != 0});
  }
  return items;
}

// Absent unless that leads to an OperatorEntry.
std::optional<Address> entry_of_handle(Memory& memory, Address handle) {
  std::optional<Address> entry;
  attempt([&] {
    const Address found = memory.read_pointer(handle);
    if (text_at(memory, found).find("::") != std::string::npos) entry = found;
  });
  return entry;
}

// A std::function has its lambda in place, or a pointer to it. A wrong guess costs an exception, so the one
// that was right before comes first.
std::optional<Address> entry_of_function(Memory& memory, Address function, bool& is_in_place) {
  for (int tries = 0; tries < 2; ++tries, is_in_place = !is_in_place) {
    if (auto entry = entry_of_handle(memory, is_in_place ? function : memory.read_pointer(function)))
      return entry;
  }
  return std::nullopt;
}

constexpr const char* kStripped =
    "this libtorch has no symbol table, and its boxed calls were not found without one";

}  // namespace

std::shared_ptr<const Operator> BoxedCalls::operator_of(Memory& memory, Address entry,
                                                        bool Operator::* is_wanted) const {
  constexpr std::string_view kAten = "aten::";
  const std::string name = text_at(memory, entry);
  const std::string overload = text_at(memory, entry + 32);
  if (name.starts_with(kAten)) {
    const auto known = operators_.find(name.substr(kAten.size()) + (overload.empty() ? "" : "_" + overload));
    if (known != operators_.end())
      return known->second && (*known->second).*is_wanted ? known->second : nullptr;
  }
  // The first only marks regions of time. The outputs of a collective are filled later, and judged as they
  // are used.
  if (name.starts_with("profiler::") || name.starts_with("c10d") || name.starts_with("_c10d")) return nullptr;
  Address schema;
  // The c10::optional of old had its flag first.
  for (const Address place : {entry + 64, entry + 72}) {
    if (schema.is_null()) attempt([&] { schema = text_at(memory, place) == name ? place : schema; });
  }
  if (schema.is_null())
    throw Error(ErrorKind::Unsupported, "its schema has a layout that we do not know", "");
  return std::make_shared<const Operator>(
      Operator{.schema = {name, items_in_schema(memory, schema + 64), items_in_schema(memory, schema + 88),
                          overload}});
}

std::optional<BegunCall> BoxedCalls::read(Tracer& tracer, bool& may_write) {
  if (tracer.is_nested()) return std::nullopt;
  const Scope scope = tracer.scope();
  Memory& memory = *scope.memory;
  std::string op = "a boxed call";
  try {
    const std::optional<Address> entry = entry_of_function(memory, {tracer.argument(0)}, is_lambda_in_place_);
    if (!entry) throw Error(ErrorKind::Unsupported, "its operator cannot be found", "");
    op = text_at(memory, *entry);
    const Address stack{tracer.argument(1)};
    may_write = op.ends_with('_');
    if (op.starts_with("profiler::_record_function_enter"))
      training_.begin_region(text_in_value(memory, top_of_stack(memory, stack, 2).front()), tracer.thread());
    if (op == "profiler::_record_function_exit") training_.end_region(tracer.thread());
    const std::shared_ptr<const Operator> called = operator_of(memory, *entry);
    if (!called) return std::nullopt;
    if (called->schema.arguments.size() < called->types.size())
      throw Error(ErrorKind::Unsupported, "its schema was not found", "");
    BoxedArguments arguments(memory, top_of_stack(memory, stack, called->schema.arguments.size()));
    arguments.wants_recipe = tracer.modes().saves_cases;
    Operation operation = read_call(*called, arguments, scope);
    // A custom operator may be a whole layer, written with PyTorch's own.
    if (!op.starts_with("aten::")) operation.has_inner_operations = true;
    const auto finish = [called, stack](Operation& done, std::uint64_t /*result*/, const Scope& later) {
      Memory& now = *later.memory;
      const std::vector<Address> values = top_of_stack(now, stack, called->schema.results.size());
      add_results(done, *called, later, [&](std::size_t i) { return tensors_in_value(now, values[i]); });
    };
    return BegunCall{std::move(operation), finish,
                     std::ranges::count(called->schema.arguments, "device", &Schema::Item::name) != 0};
  } catch (const Error& error) {
    tracer.skip(op, error.what());
    return std::nullopt;
  }
}

Site BoxedCalls::site_at(Range code) {
  Site site = consulted_site(code, Site::Use::Always, devices_,
                             [this](Tracer& tracer, bool& may_write) { return read(tracer, may_write); });
  site.verifier = references_.for_boxed([this](LiveCall& call, const Scope& scope) -> References::Found {
    const std::optional<Address> entry =
        entry_of_function(*scope.memory, {call.argument(0)}, is_lambda_in_place_);
    if (!entry) return {};
    return {operator_of(*scope.memory, *entry, &Operator::is_verified), *entry};
  });
  return site;
}

// A torch::jit::Operator starts with its handle, which takes two words, and a std::function of that lambda.
// Those that only TorchScript has are different, and call others.
void BoxedCalls::find_lambda(Address scripted, Tracer& tracer) {
  Memory& memory = *tracer.scope().memory;
  const std::optional<Address> entry = sees_calls_ ? std::nullopt : entry_of_handle(memory, scripted);
  if (!entry || entry != entry_of_function(memory, scripted + (2 * kWord), is_lambda_in_place_)) return;
  sees_calls_ = true;
  tracer.add_site(site_at({memory.read_pointer(scripted + (5 * kWord)), kLeastFunctionBytes}));
  for (const Address search : searches_) tracer.set_enabled(search, false);
}

// Its first argument is a vector of shared pointers to the overloads.
void BoxedCalls::enter_from_python(Tracer& tracer) {
  if (sees_calls_ || tracer.is_nested()) return;
  Memory& memory = *tracer.scope().memory;
  const Address overloads{tracer.argument(0, {.returns_in_memory = true})};
  for (const Address overload : items_of_vector(memory, overloads, 16)) {
    find_lambda(memory.read_pointer(overload), tracer);
    if (sees_calls_) return;
    const std::optional<Address> entry = entry_of_handle(memory, memory.read_pointer(overload));
    bool needs_check = entry.has_value();
    if (entry) attempt([&] { needs_check = operator_of(memory, *entry) != nullptr; });
    if (entry && needs_check) return tracer.skip(text_at(memory, *entry), kStripped);
  }
}

// TorchScript looks each operator up before it first runs it.
void BoxedCalls::add_sites_without_symbol(const LoadedCode& code, Coverage& coverage) {
  const std::size_t first = coverage.sites.size();
  coverage.add_all(code, "_ZNK5torch3jit4Node11getOperatorE", Site::Use::Always, [this](Tracer& tracer) {
    if (!sees_calls_) tracer.on_return([this](Tracer& later) { find_lambda({later.result()}, later); }, true);
  });
  coverage.add_all(code, "_ZN5torch3jit24invokeOperatorFromPythonE", Site::Use::Always,
                   [this](Tracer& tracer) { enter_from_python(tracer); });
  for (const char* const runner :
       {"_ZN5torch3jit16InterpreterState3runE", "_ZN5torch3jit16InterpreterState8runAsyncE"}) {
    coverage.add_all(code, runner, Site::Use::Always, [this](Tracer& tracer) {
      if (!sees_calls_) count_as_unseen("TorchScript", kStripped)(tracer);
    });
  }
  for (const Site& site : std::span(coverage.sites).subspan(first)) searches_.push_back(site.code.begin);
}

void BoxedCalls::add_sites(const LoadedCode& code, Coverage& coverage) {
  const auto add_unseen = [&](const char* prefix, const char* op, const char* reason) {
    coverage.add_all(code, prefix, Site::Use::UnlessFast, count_as_unseen(op, reason));
  };
  for (const LoadedCode::Symbol& symbol :
       code.symbols_starting("_ZNSt17_Function_handlerIFvRSt6vectorIN3c106IValueE")) {
    if (symbol.name.find("createOperatorFromC10") == std::string_view::npos ||
        symbol.name.find("9_M_invoke") == std::string_view::npos)
      continue;
    sees_calls_ = true;
    coverage.sites.push_back(site_at(code.place_of(symbol)));
  }
  if (!sees_calls_) add_sites_without_symbol(code, coverage);
  for (const char* const fuser :
       {"_ZNK5torch3jit10tensorexpr16TensorExprKernel3runE", "_ZN5torch3jit5fuser6onednn10LlgaKernel3runE",
        "_ZN5torch3jit5fuser9runFusionE"}) {
    add_unseen(fuser, "a fused kernel",
               "TorchScript has fused operations; torch.jit.optimized_execution(False) runs them one by one");
  }
  for (const char* const runtime :
       {"_ZN5torch3jit6mobile16InterpreterState3runE", "_ZN5torch3jit11BlockRunner8run_impl"})
    add_unseen(runtime, "TorchScript", "the lite interpreter and Static Runtime call their kernels directly");
}

}  // namespace tensorloupe::torch
