#include "core/files/quantization_config.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/io/json_input.h"

namespace tensorloupe {
namespace {

using Json = nlohmann::json;

// Null unless the file is there, and has the word. Python writes words for what is not finite.
Json json_with(const Path& path, std::initializer_list<std::string_view> words) {
  constexpr std::uint64_t kMaxBytes = 16 << 20;
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) return {};
  try {
    const Bytes file = open_file(path);
    at_most(kMaxBytes, file.size(), "bytes");
    std::string text = typed_text(file);
    if (std::ranges::none_of(words, [&](auto word) { return text.find(word) != std::string::npos; }))
      return {};
    for (const std::string_view word : {"-Infinity", "Infinity", "NaN"}) {
      for (std::size_t at = 0; (at = text.find(word, at)) != std::string::npos;)
        std::fill_n(&text[at], word.size(), ' ')[-1] = '0';
    }
    return parse_bounded_json(text);
  } catch (const Error& error) {
    throw Error(ErrorKind::BadFile,
                fmt::format("{} may say how it is quantized: {}", path.filename().string(), error.cause()),
                "mend that file, or give --raw for what is stored");
  }
}

std::string word_in(const Json& object, std::initializer_list<const char*> keys, const std::string& usual) {
  for (const char* const key : keys) {
    if (const Json& value = member_of(object, key); !value.is_null())
      return lowercase(value.is_string() ? value.get<std::string>() : value.dump());
  }
  return usual;
}

bool is_one_of(const std::string& word, std::initializer_list<std::string_view> known) {
  return std::ranges::count(known, word) != 0;
}

// The method and its settings.
std::pair<std::string, Json> find_settings(const Path& folder) {
  const Json model = json_with(folder / "config.json", {"\"quantization", "\"compression_config"});
  for (const Json* const part : {&model, &member_of(model, "text_config")}) {
    if (const Json& own = member_of(*part, "quantization"); own.contains("bits"))
      return {kMethodOfOwnKey, own};
    for (const char* const key : {"quantization_config", "compression_config"}) {
      const Json& settings = member_of(*part, key);
      if (!settings.is_object() || settings.empty()) continue;
      const char* const usual = settings.contains("load_in_8bit") ? "bitsandbytes"
                                : settings.contains("quant_algo") ? "modelopt"
                                                                  : "a method without a name";
      return {word_in(settings, {"quant_method"}, usual), settings};
    }
  }
  for (const auto& [name, usual] : {std::pair("quantize_config.json", "gptq"),
                                    {"quant_config.json", "awq"},
                                    {"hf_quant_config.json", "modelopt"}}) {
    if (const Json settings = json_with(folder / name, {""}); settings.is_object())
      return {word_in(settings, {"quant_method"}, usual), settings};
  }
  return {"", Json::object()};
}

// The name of a method or of its form, unless we know it.
std::optional<std::string> unknown_form(const std::string& method, const Json& settings) {
  const auto unless = [&](const std::string& form, std::initializer_list<std::string_view> known) {
    return is_one_of(form, known) ? std::nullopt : std::optional(fmt::format("{} ({})", method, form));
  };
  if (method == "gptq") {
    const char* const usual = member_of(settings, "is_marlin_format") == true ? "marlin" : "gptq";
    return unless(word_in(settings, {"checkpoint_format", "format"}, usual), {"gptq", "gptq_v2"});
  }
  if (method == "awq") {
    const bool is_original = word_in(settings, {"backend"}, "") == "llm-awq";
    return unless(
        is_original ? "llm-awq" : word_in(settings, {"checkpoint_format", "format", "version"}, "gemm"),
        {"gemm"});
  }
  if (method == "compressed-tensors") {
    if (auto sparse = unless(word_in(member_of(settings, "sparsity_config"), {"format"}, "dense"), {"dense"}))
      return sparse;
    std::vector<std::string> forms{word_in(settings, {"format"}, "dense")};
    for (const Json& group : member_of(settings, "config_groups"))
      forms.push_back(word_in(group, {"format"}, "dense"));
    for (const std::string& form : forms) {
      if (auto unknown =
              unless(form, {"dense", "mixed-precision", "int-quantized", "float-quantized", "naive-quantized",
                            "pack-quantized", "nvfp4-pack-quantized", "mxfp4-pack-quantized"}))
        return unknown;
    }
    return std::nullopt;
  }
  if (is_one_of(method, {"", "fp8", "fbgemm_fp8", "modelopt", "bitsandbytes", kMethodOfOwnKey, "mxfp4"}))
    return std::nullopt;
  return method;
}

}  // namespace

const Json& member_of(const Json& object, const std::string& key) {
  static const Json none;
  const auto found = object.find(key);
  return found == object.end() ? none : *found;
}

QuantizationConfig::QuantizationConfig(const Path& folder) {
  try {
    std::tie(method, settings) = find_settings(folder);
  } catch (const Error& error) {
    refusal = error;
  }
  if (const std::optional<std::string> form = unknown_form(method, settings)) {
    refusal.emplace(ErrorKind::Unsupported,
                    fmt::format("it is quantized by {}, which we cannot decode", form->substr(0, 80)),
                    "--raw gives the codes as they are stored");
  }
  if (method == "gptq" && word_in(settings, {"checkpoint_format", "format"}, "") == "gptq_v2")
    method = "gptq_v2";
  for (const Json& group : member_of(settings, "config_groups")) {
    if (const Json& weights = member_of(group, "weights"); weights.is_object())
      weight_settings.push_back(weights);
  }
  const auto add_sizes = [&](const Json& object) {
    for (const char* const key : {"group_size", "q_group_size", "weight_block_size", "block_structure"}) {
      for (const Json& size : member_of(object, key)) {
        if (size.is_number_integer() && size.get<std::int64_t>() > 0) group_sizes.push_back(size);
      }
    }
  };
  add_sizes(settings);
  std::ranges::for_each(weight_settings, add_sizes);
}

}  // namespace tensorloupe
