// Which operators are worth a stop. Each breakpoint slows every other one, so those that cannot make a bad
// float get none. tests/programs/skipped_operators.py holds each of those to that.
#include "core/libraries/torch/operators.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "core/adapters/kit/type_name.h"
#include "core/base/text.h"
#include "core/libraries/torch/reference_rules.h"

namespace tensorloupe::torch {
namespace {

constexpr auto kNeverCompute = std::to_array<const char*>({
    // Allocations, and views that their schemas do not mark.
    "empty*",
    "new_empty*",
    "resize*",
    "set",
    "unsafe_view",
    "unsafe_split*",
    "reshape_copy",
    "lift*",
    "lazy_clone",
    "pin_memory",
    "efficientzerotensor",
    "new_zeros_with_same_feature_meta",
    "make_dual*",
    "make_dep_token",
    "sparse_*_with_dims",
    "sparse_coo_tensor",
    "sparse_resize*",
    "coalesced",
    "nested_get_jagged_dummy",
    "record_stream",
    "view_*",
    "*_copy_symint",
    "alias_copy",
    "as_strided*",
    "conj_copy",
    "detach*",
    "diagonal_copy",
    "expand_copy",
    "neg_view_copy",
    "permute_copy",
    "select_copy",
    "slice_copy",
    "split*_copy",
    "squeeze*",
    "t_copy",
    "transpose*",
    "unbind_copy",
    "unfold_copy",
    "unsqueeze*",
    "values_copy",
    "*indices*_copy",
    "reshape_alias_copy",
    "fw_primal_copy",
    // Self-tests.
    "test_*",
    "foobar",
    "*assert*",
    // These call one of the next.
    "zeros*",
    "ones*",
    "new_zeros",
    "new_ones",
    "rand",
    "rand_like",
    "randn",
    "randn_like",
    "randint*",
});

constexpr auto kNeverMakeBadFloats = std::to_array<const char*>({
    // Integers and truth values.
    "eq",
    "ne",
    "lt",
    "le",
    "gt",
    "ge",
    "isnan",
    "isinf",
    "isposinf",
    "isneginf",
    "isin",
    "is_*_true",
    "all",
    "any",
    "argmax",
    "argmin",
    "argsort",
    "nonzero*",
    "count_nonzero",
    "signbit",
    "logical_*",
    "randperm",
    "tri[lu]_indices",
    "bucketize",
    "searchsorted",
    "convert_indices_*",
    "multinomial",
    "int_mm",
    "int_repr",
    // Constants and random numbers that are always finite.
    "zero",
    "eye",
    "bernoulli",
    "uniform",
    "random",
    "foreach_zero",
});

// They have a kernel of their own only on a device.
constexpr auto kWriteOnDevices = std::to_array<const char*>({"foreach_zero", "resize"});

// Only their out= forms give floats, in which a large integer may overflow.
constexpr auto kComputeIntegers =
    std::to_array<const char*>({"bitwise_*", "[lr]shift", "i[lr]shift", "gcd", "lcm"});

// These are registered as if they only called others. The first two choose a NaN or an infinity where they
// fail, which from inside looks like a constant that the program has asked for. The rest compute by
// themselves.
constexpr auto kNotOnlyComposed = std::to_array<const char*>(
    {"logdet", "linalg_cond", "fbgemm_linear_*_weight*", "choose_qparams_optimized"});

// Their out= forms are written by hand, and need not call the plain form.
constexpr auto kOwnOutForms = std::to_array<const char*>(
    {"arange",      "bitwise_*",   "cholesky_solve", "chunk_cat",  "copysign",  "cumm??",
     "deg2rad",     "*dot",        "fft_*freq",      "fmod",       "full",      "ldexp",
     "linalg_pinv", "linear",      "l??space",       "log*sumexp", "mean",      "mode",
     "mv",          "normal",      "rad2deg",        "range",      "remainder", "soft_margin_loss*",
     "softmax",     "log_softmax", "sort",           "special_*",  "stack",     "xlogy"});

// Where the names differ from those of core/operations/meaning.cpp.
const std::map<std::string_view, std::string_view> kMeanings{
    {"to_copy", "copy"},
    {"clone", "copy"},
    {"full", "fill"},
    {"full_like", "fill"},
    {"new_full", "fill"},
    {"scalar_tensor", "fill"},
    {"masked_fill", "move"},
    {"index_fill", "move"},
    {"index_copy", "move"},
    {"index_put", "move"},
    {"index_put_impl", "move"},
    {"masked_scatter", "move"},
    {"slice_scatter", "move"},
    {"select_scatter", "move"},
    {"diagonal_scatter", "move"},
    {"put", "move"},
    {"constant_pad_nd", "move"},
    {"nan_to_num", "move"},
    {"threshold", "move"},
    {"safe_softmax", "softmax"},
    {"rsub", "sub"},
    {"amp_foreach_non_finite_check_and_unscale", kUnscale},
};

std::string plain_name(std::string_view name) {
  name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
  return std::string(name.substr(0, name.find_last_not_of('_') + 1));
}

std::string meaning_of(const std::string& name) {
  std::string meaning = plain_name(name);
  for (const std::string_view prefix : {"foreach_", "special_"}) {
    if (meaning.starts_with(prefix)) meaning.erase(0, prefix.size());
  }
  const auto other = kMeanings.find(meaning);
  return other == kMeanings.end() ? meaning : std::string(other->second);
}

bool has_out(const Schema& schema) {
  return std::ranges::any_of(schema.arguments,
                             [](const auto& item) { return item.is_written && item.is_keyword; });
}

bool may_make_bad_floats(const Schema& schema) {
  return !is_listed(schema, kNeverMakeBadFloats) && (!is_listed(schema, kComputeIntegers) || has_out(schema));
}

bool may_compute(const Schema& schema) {
  if (is_listed(schema, kNeverCompute)) return false;
  return std::ranges::any_of(schema.arguments, &Schema::Item::is_written) ||
         std::ranges::any_of(schema.results,
                             [](const auto& item) { return item.is_tensor && !item.is_alias; });
}

// libtorch exports at::KEY::NAME for each kernel. These are their names and parameters, as in "add(...)".
std::set<std::string> kernels_of(const LoadedCode& code, const std::string& key) {
  std::set<std::string> kernels;
  for (const LoadedCode::Symbol& symbol :
       code.symbols_starting("_ZN2at" + std::to_string(key.size()) + key)) {
    const std::string function = demangled(symbol.name);
    std::string name = without_parameters(function);
    const std::string parameters = function.substr(name.size());
    name.erase(0, name.rfind(':') + 1);
    for (const std::string_view suffix : {"_outf", "_symint"}) {
      if (name.ends_with(suffix)) name.resize(name.size() - suffix.size());
    }
    kernels.insert(name + parameters);
  }
  return kernels;
}

// `has_own_optional` is for releases up to 2.1, whose c10::optional of an ArrayRef needs no flag.
std::optional<Passing> passing_of_class(const std::string& type, bool has_own_optional) {
  // Enums and small structs; and classes with a destructor or a way of their own to be copied, which go by
  // address.
  constexpr auto kOneWord = std::to_array<std::string_view>(
      {"c10::ScalarType", "c10::MemoryFormat", "c10::Layout", "c10::Device", "c10::QScheme", "c10::SymInt",
       "c10::SymBool", "c10::Storage", "at::Generator"});
  const std::string name = template_name(type);
  if (std::ranges::count(kOneWord, name) != 0 || type.starts_with("c10::optional<c10::basic_string_view<"))
    return Passing{};
  if (name == "c10::ArrayRef" || name == "c10::basic_string_view" ||
      type.starts_with("c10::optional<c10::ArrayRef<"))
    return Passing{2, 0};
  if (name == "c10::OptionalArrayRef") return Passing{has_own_optional ? 2 : 3, 0};
  return std::nullopt;
}

bool fits(const Schema& schema, const std::vector<std::string>& types) {
  return std::ranges::equal(schema.arguments, types, [](const Schema::Item& item, const std::string& type) {
    const auto has = [&](std::string_view part) { return type.find(part) != std::string::npos; };
    return item.is_tensor ? has("at::Tensor") && item.is_list == (has("Ref<") || has("List<"))
                          : !has("at::Tensor");
  });
}

// A linker stores a text as the end of a longer one if it can, as "index.Tensor(...)" in "_unsafe_index...".
std::optional<Schema> schema_of(const std::string& key, const std::vector<std::string>& types,
                                const std::multimap<std::string, Schema>& schemas) {
  for (auto [at, last] = schemas.equal_range(key); at != last; ++at) {
    if (fits(at->second, types)) return at->second;
  }
  for (const auto& [longer, schema] : schemas) {
    if (!longer.ends_with(key) || longer.size() - key.size() >= schema.name.size() || !fits(schema, types))
      continue;
    return Schema{schema.name.substr(longer.size() - key.size()), schema.arguments, schema.results,
                  schema.overload};
  }
  return std::nullopt;
}

Signature signature_of(const Operator& found) {
  const std::vector<Schema::Item>& results = found.schema.results;
  const auto is_object = [](const Schema::Item& item) { return item.is_tensor && !item.is_written; };
  // Only libc++ returns a pair of references or numbers in registers.
  return {results.size() > (found.has_libcxx ? 2 : 1) || std::ranges::any_of(results, is_object),
          passings_of(found.types, [&](const std::string& type) {
            return passing_of_class(type, found.has_own_optional);
          })};
}

}  // namespace

bool is_listed(const Schema& schema, std::span<const char* const> globs) {
  const std::string name = plain_name(schema.name);
  return std::ranges::any_of(globs, [&](const char* glob) { return fnmatch(glob, name.c_str(), 0) == 0; });
}

Operators find_operators(const LoadedCode& code) {
  constexpr std::string_view kNamespace = "at::_ops::";
  std::vector<LoadedCode::Symbol> symbols = code.symbols_starting("_ZN2at4_ops");
  std::erase_if(symbols,
                [](const auto& symbol) { return symbol.name.find("4callE") == std::string_view::npos; });
  if (symbols.empty()) return {};
  const auto mentions = [&](std::string_view part) {
    return std::ranges::any_of(
        symbols, [&](const auto& one) { return one.name.find(part) != std::string_view::npos; });
  };
  const bool has_own_optional = mentions("N3c108optionalI");
  const bool has_libcxx = mentions("NSt3__1");
  const std::multimap<std::string, Schema> schemas = find_schemas(code.section(".rodata"));
  const std::set<std::string> on_cpu = kernels_of(code, "cpu");
  const std::set<std::string> implicit = kernels_of(code, "compositeimplicitautograd");
  std::set<std::string> composed = kernels_of(code, "compositeexplicitautograd");
  composed.merge(kernels_of(code, "compositeexplicitautogradnonfunctional"));

  const auto computes_itself = [&](const Schema& schema, const std::string& kernel) {
    if (!may_compute(schema)) return false;
    if (on_cpu.contains(kernel) || is_listed(schema, kNotOnlyComposed)) return true;
    if (implicit.contains(kernel)) return false;
    // A generated out= form calls the plain form, and copies the result.
    return !has_out(schema) || !composed.contains(kernel) || is_listed(schema, kOwnOutForms);
  };

  // The others call one that does.
  const auto overwrites = [&](const Schema& schema, const std::string& kernel) {
    return std::ranges::any_of(schema.arguments, &Schema::Item::is_written) &&
           (on_cpu.contains(kernel) || is_listed(schema, kWriteOnDevices));
  };

  Operators operators;
  for (const LoadedCode::Symbol& symbol : symbols) {
    const std::string function = demangled(symbol.name);
    const std::size_t end = function.find("::call(");
    if (end == std::string::npos || !function.ends_with(')')) continue;
    const std::string key = function.substr(kNamespace.size(), end - kNamespace.size());
    std::shared_ptr<const Operator>& kept = operators[key];
    if (function.find("Dimname") != std::string::npos) continue;
    Operator found{.symbol = {"", symbol.offset, symbol.size},
                   .schema = {key},
                   .types = parameter_types(function),
                   .has_own_optional = has_own_optional,
                   .has_libcxx = has_libcxx};
    if (std::optional<Schema> schema = schema_of(key, found.types, schemas)) {
      found.schema = std::move(*schema);
      const std::string kernel = found.schema.name + function.substr(function.find('(', end));
      found.is_verified_whole = implicit.contains(kernel) && is_verified_whole(found.schema);
      found.is_verified = computes_itself(found.schema, kernel);
      found.is_checked = found.is_verified && may_make_bad_floats(found.schema);
      found.is_verified = found.is_verified || found.is_verified_whole;
      found.overwrites = !found.is_checked && overwrites(found.schema, kernel);
      if (!found.is_verified && !found.overwrites) continue;
      found.meaning = meaning_of(found.schema.name);
      found.signature = signature_of(found);
      if (!found.is_checked && found.signature.parameters.size() != found.types.size()) continue;
    }
    kept = std::make_shared<const Operator>(std::move(found));
  }
  return operators;
}

}  // namespace tensorloupe::torch
