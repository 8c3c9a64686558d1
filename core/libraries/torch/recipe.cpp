#include "core/libraries/torch/recipe.h"

#include <fmt/core.h>

#include "core/adapters/kit/element.h"
#include "core/adapters/kit/rtti.h"
#include "core/base/text.h"
#include "core/libraries/torch/header.h"

namespace tensorloupe::torch {
namespace {

using json::Json;

constexpr std::string_view kScriptStart =
    R"(# Repeats the call that case.json describes. It exits with 1 if the result is bad again.
# Usage: python replay.py [DEVICE]. If the operator or the device is an extension's, import that here.
import json
import sys
from pathlib import Path

import torch

file = Path(__file__).with_name("operands.safetensors").read_bytes()
start = 8 + int.from_bytes(file[:8], "little")
entries = json.loads(file[8:start])


def place(device):
    return torch.device(sys.argv[1] if len(sys.argv) > 1 and device != "cpu" else device)


def tensors_in(value):
    if isinstance(value, (list, tuple)):
        return [one for item in value for one in tensors_in(item)]
    return [value] if torch.is_tensor(value) else []


def tensor(name, dtype, shape, strides=None, device="cpu"):
    """With no name, its values do not count."""
    device = place(device)
    if name is None or 0 in shape:
        return torch.empty_strided(shape, strides or [1] * len(shape), dtype=dtype, device=device)
    first, last = entries[name]["data_offsets"]
    values = torch.frombuffer(bytearray(file[start + first : start + last]), dtype=dtype).view(shape)
    if strides is None:
        return values
    storage = torch.zeros(1 + sum((n - 1) * step for n, step in zip(shape, strides)), dtype=dtype)
    once = tuple(slice(None if step else 1) for step in strides)
    storage.as_strided(shape, strides)[once].copy_(values[once])
    return storage.to(device).as_strided(shape, strides)


)";

constexpr std::string_view kScriptComparison =
    R"(error = (out.to(reference.dtype) - reference).abs()
bad = ~((error <= bound.abs()) | (out == reference.to(out.dtype)) | (out.isnan() & reference.isnan()))
print(f"{bad.sum()} of {bad.numel()} elements are wrong" + (f", by up to {error.masked_select(bad).max():.4g}" if bad.any() else ""))
sys.exit(int(bad.any()))
)";

std::string dtype_in_python(std::int64_t code) {
  const Dtype* const dtype = dtype_of_scalar_type(code);
  return dtype == nullptr ? "" : std::string(dtype->name);
}

class Describer {
 public:
  Describer(const Schema::Item& item, const Scope& scope) : item_(item), scope_(scope) {}

  Json describe(const Json& value) {
    if (value.is_array()) return mapped(value, [&](const Json& one) { return describe(one); });
    if (value.contains("impl")) return describe_tensor({value.at("impl")});
    if (value.is_number_float() && !std::isfinite(value.get<double>())) return {{"float", json::real(value)}};
    if (!value.is_number_integer()) return value;
    const auto code = value.get<std::int64_t>();
    if (is_dtype(item_)) return {{"dtype", dtype_in_python(code)}};
    if (is_device(item_)) return {{"device", device_name(static_cast<std::uint16_t>(code))}};
    if (item_.type.starts_with("bool")) return code != 0;
    if (item_.type.starts_with("Layout")) return {{"layout", code}};
    return item_.type.starts_with("MemoryFormat") ? Json{{"memory_format", code}} : value;
  }

 private:
  // Its number is its place among the tensors of this argument.
  Json describe_tensor(Address impl) {
    const std::int64_t number = count_++;
    if (mangled_class_name(*scope_.memory, impl) == kUndefinedClass) return nullptr;
    const std::optional<Header> header = read_header(scope_, impl, nullptr);
    if (!header) return {{"unknown", "a tensor that is not dense"}};
    return {{"tensor", number},
            {"dtype", dtype_in_python(static_cast<std::int64_t>(header->scalar_type))},
            {"shape", header->sizes},
            {"strides", header->strides},
            {"device", device_name(*header)}};
  }

  const Schema::Item& item_;
  const Scope& scope_;
  std::int64_t count_ = 0;
};

// Whatever is text in the program stays text in the script.
class ScriptWriter {
 public:
  explicit ScriptWriter(const Json& description) : case_(description) {}

  std::string script() const {
    const Json& call = case_.at("arguments");
    std::array<std::string, 2> lines;
    for (const Json& argument : call.at("values")) {
      const std::string name = argument.at("name");
      lines.at(argument.at("keyword") ? 1 : 0) +=
          fmt::format("    {}: {},\n", literal(name), expression(name, argument.at("value")));
    }
    const std::string op = case_.at("op");
    const std::string overload = call.at("overload");
    const std::size_t colons = op.find("::");
    const std::string called =
        member(member(member("torch.ops", op.substr(0, colons)), op.substr(colons + 2)),
               overload.empty() ? "default" : overload);
    return fmt::format(
        "{}arguments = {{\n{}}}\nkeywords = {{{}{}}}\n{}result = {}(*arguments.values(), **keywords)\n{}",
        kScriptStart, lines[0], lines[1].empty() ? "" : "\n", lines[1], autocast(), called, ending());
  }

 private:
  // JSON's escapes are Python's, but for those of characters beyond 16 bits.
  static std::string literal(const Json& value) {
    return value.dump(-1, ' ', false, Json::error_handler_t::replace);
  }

  static std::string member(const std::string& of, const std::string& name) {
    const bool is_word = !name.empty() && std::ranges::all_of(name, is_word_character) && name != "from";
    return is_word ? of + "." + name : fmt::format("getattr({}, {})", of, literal(name));
  }

  static std::string real(const Json& number) {
    return number.is_string() ? fmt::format("float({})", literal(number)) : literal(number);
  }

  // Null if its values do not count.
  Json entry_of(const std::string& name, std::int64_t number) const {
    const Json& inputs = case_.at("inputs");
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const Json& label = inputs[i].at("argument");
      if (label == name || label == fmt::format("{}[{}]", name, number)) return fmt::format("in{}", i);
    }
    return nullptr;
  }

  std::string expression(const std::string& name, const Json& value) const {
    constexpr auto kLayouts = std::to_array<std::string_view>({"strided", "sparse_coo", "sparse_csr"});
    constexpr auto kFormats = std::to_array<std::string_view>(
        {"contiguous_format", "preserve_format", "channels_last", "channels_last_3d"});
    const auto named = [](auto names, std::size_t code) {
      return code < names.size() ? fmt::format("torch.{}", names[code]) : std::to_string(code);
    };
    if (value.is_null()) return "None";
    if (value.is_boolean()) return value ? "True" : "False";
    if (value.is_array())
      return "[" + join(mapped(value, [&](const Json& one) { return expression(name, one); }), ", ") + "]";
    if (!value.is_object()) return literal(value);
    if (value.contains("tensor"))
      return fmt::format("tensor({}, {}, {}, {}, {})", expression(name, entry_of(name, value.at("tensor"))),
                         member("torch", value.at("dtype")), expression(name, value.at("shape")),
                         expression(name, value.at("strides")), literal(value.at("device")));
    const std::string& kind = value.begin().key();
    const Json& held = value.front();
    if (kind == "float") return real(held);
    if (kind == "complex") return fmt::format("complex({}, {})", real(held[0]), real(held[1]));
    if (kind == "dtype") return member("torch", held);
    if (kind == "device") return fmt::format("place({})", literal(held));
    if (kind == "layout") return named(kLayouts, held);
    if (kind == "memory_format") return named(kFormats, held);
    return fmt::format("sys.exit({})",
                       literal(fmt::format("{} could not be saved: {}", name, held.get<std::string>())));
  }

  std::size_t position() const {
    return case_.at("bad_output").is_null() ? 0 : case_.at("bad_output").get<std::size_t>();
  }
  Json output() const {
    return case_.at("outputs").empty() ? Json::object() : case_.at("outputs").at(position());
  }

  // Null unless the output is an argument, or one of its tensors.
  const Json* written(const std::string& label) const {
    for (const Json& argument : case_.at("arguments").at("values")) {
      if (argument.at("written") && argument.at("name") == label.substr(0, label.find('['))) return &argument;
    }
    return nullptr;
  }

  std::string label() const {
    return output().value("argument", Json()).is_null() ? "" : output().at("argument").get<std::string>();
  }

  // Only that makes a narrow result of operands that are all wider.
  std::string autocast() const {
    const std::string dtype = output().value("dtype", "");
    const std::string device = output().value("device", "");
    const auto is_wider = [](const Json& input) {
      return input.value("dtype", "") == "float32" && !input.at("shape").empty();
    };
    if ((dtype != "float16" && dtype != "bfloat16") || written(label()) != nullptr ||
        std::ranges::none_of(case_.at("inputs"), is_wider))
      return "";
    return fmt::format("with torch.autocast(place({}).type, torch.{}):\n    ", literal(device), dtype);
  }

  std::string ending() const {
    const Json* const argument = written(label());
    const std::string name = argument == nullptr ? "" : argument->at("name").get<std::string>();
    std::string text = fmt::format(
        "out = tensors_in({})[{}].cpu()\n",
        argument == nullptr
            ? "result"
            : fmt::format("{}[{}]", argument->at("keyword") ? "keywords" : "arguments", literal(name)),
        argument == nullptr ? position()
        : name == label()   ? 0
                            : std::stoul(label().substr(name.size() + 1)));
    const auto saved = [&](const std::string& entry, const Json& like) {
      return fmt::format("tensor({}, {}, {})", literal(entry), member("torch", like.value("dtype", "")),
                         expression("", like.value("shape", Json())));
    };
    const auto has = [&](const char* count) { return output().value(count, 0) != 0; };
    if (case_.contains("reference") && case_.at("reference").at("shape") == output().value("shape", Json()))
      return text + fmt::format("reference = {}\nbound = {}\n{}", saved("reference", case_.at("reference")),
                                saved("bound", case_.at("reference")), kScriptComparison);
    // What is bad by --when, by --against or by a sample is bad again if it is the same.
    const std::string entry = position() == 0 ? "out" : fmt::format("out{}", position());
    const auto [test, words] =
        has("nan") ? std::pair<std::string, const char*>("out.isnan().any()", "has a NaN")
        : has("posinf") || has("neginf")
            ? std::pair<std::string, const char*>("out.isinf().any()", "has an infinity")
            : std::pair<std::string, const char*>("out.equal(" + saved(entry, output()) + ")",
                                                  "is as it was");
    return text + fmt::format("is_bad = bool({})\nprint(\"the result {}:\", is_bad)\nsys.exit(int(is_bad))\n",
                              test, words);
  }

  const Json& case_;
};

}  // namespace

Operation::Recipe recipe_of(const Operator& called, CallArguments& arguments, const Scope& scope) {
  Json values = Json::array();
  for (std::size_t i = 0; i < called.schema.arguments.size(); ++i) {
    const Schema::Item& item = called.schema.arguments[i];
    Json value;
    try {
      value = Describer(item, scope).describe(arguments.value(i));
    } catch (const Error& error) {
      value = {{"unknown", error.what()}};
    }
    values.push_back({{"name", item.name},
                      {"value", value},
                      {"keyword", item.is_keyword},
                      {"written", item.is_written || is_running_statistic(item, called)}});
  }
  return {.arguments = {{"overload", called.schema.overload}, {"values", values}},
          .script = [](const Json& description) { return ScriptWriter(description).script(); }};
}

}  // namespace tensorloupe::torch
