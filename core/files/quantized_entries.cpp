#include "core/files/quantized_entries.h"

#include <deque>
#include <numeric>

#include "core/files/schemes.h"
#include "core/tensor/layout.h"

namespace tensorloupe {
namespace {

using schemes::Layout;
using schemes::Parts;

std::string_view last_part(std::string_view name) { return name.substr(name.rfind('.') + 1); }

bool has(std::string_view text, std::string_view word) { return text.find(word) != std::string_view::npos; }

// Null if it cannot be opened.
const Dtype* stored_dtype(const Entry& entry) {
  const Dtype* dtype = nullptr;
  attempt([&] { dtype = entry.outline ? find_dtype(entry.outline().dtype) : &entry.open(nullptr).dtype(); });
  return dtype;
}

// Ordinary models have integers too, but those are of 64 bits, or are masks.
bool may_be_codes(const Entry& entry) {
  const Dtype* const dtype = stored_dtype(entry);
  return dtype != nullptr && dtype->kind != NumberKind::Bool &&
         dtype->byte_size <= (dtype->is_integer() ? 4 : 1);
}

Entry weight_entry(const std::shared_ptr<const Parts>& parts) {
  const auto shaped = [](const schemes::Weight& weight, const TensorView& stored) {
    const TensorView whole = reshaped(stored, weight.shape);
    return weight.is_transposed ? transpose_of(whole) : whole;
  };
  return {.name = parts->stem + std::string(parts->layout.weight),
          .open =
              [=](const Dtype*) {
                const schemes::Weight weight = parts->layout.describe(*parts);
                return shaped(weight, compute::dequantize(weight.scaled));
              },
          .outline =
              [=] {
                const schemes::Weight weight = parts->layout.describe(*parts);
                Outline outline{"float32", shaped(weight, weight.scaled.codes).shape(), 0, weight.name};
                for (const auto& part : parts->entries)
                  outline.stored_bytes += Outline::of(part.second(nullptr)).stored_bytes;
                return outline;
              },
          .has_parts = true};
}

class WeightJoiner {
 public:
  WeightJoiner(std::vector<Entry>& entries, const Path& folder, Job& job)
      : entries_(entries),
        config_(std::make_shared<const QuantizationConfig>(folder)),
        job_(job),
        is_taken_(entries.size()) {}

  void run() {
    for (std::size_t i = 0; i < entries_.size() && !config_->refusal; ++i) {
      job_.checkpoint(0);
      for (const Layout& layout : layouts_) {
        const std::string_view sign = layout.has_any_dtype ? layout.others.front() : layout.scales;
        const std::string& name = entries_[i].name;
        if (!is_taken_[i] && name.ends_with(sign)) join(layout, name.substr(0, name.size() - sign.size()));
      }
    }
    std::set<std::string, std::less<>> scaled_modules;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      const std::string& name = entries_[i].name;
      if (!is_taken_[i] && has(last_part(name), "scale") && !scales_activations(name))
        scaled_modules.emplace(module_of(name));
    }
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      job_.checkpoint(0);
      if (!is_taken_[i]) refuse_if_codes(entries_[i], scaled_modules.contains(module_of(entries_[i].name)));
    }
    for (auto& [position, weight] : weights_) {
      entries_[position] = std::move(weight);
      is_taken_[position] = false;
    }
    std::erase_if(entries_, [&](const Entry& entry) -> bool { return is_taken_[&entry - entries_.data()]; });
  }

 private:
  static std::string_view module_of(std::string_view name) {
    return name.substr(0, name.size() - last_part(name).size());
  }

  std::optional<std::size_t> find(const std::string& name) {
    const auto name_at = [&](std::size_t i) -> const std::string& { return entries_[i].name; };
    if (by_name_.empty()) {
      by_name_.resize(entries_.size());
      std::iota(by_name_.begin(), by_name_.end(), 0);
      std::ranges::sort(by_name_, {}, name_at);
    }
    const auto found = std::ranges::lower_bound(by_name_, name, {}, name_at);
    return found != by_name_.end() && name_at(*found) == name && !is_taken_[*found] ? std::optional(*found)
                                                                                    : std::nullopt;
  }

  void join(const Layout& layout, const std::string& stem) {
    if (!layout.weight.empty() && !stem.empty() && !stem.ends_with('.')) return;
    const std::optional<std::size_t> codes = find(stem + std::string(layout.codes));
    if (!codes || (layout.weight != layout.codes && find(stem + std::string(layout.weight)))) return;
    if (!layout.has_any_dtype && !may_be_codes(entries_[*codes])) return;

    const auto parts = std::make_shared<Parts>(Parts{layout, stem, config_});
    const auto take = [&](std::string_view end) {
      const std::optional<std::size_t> position = find(stem + std::string(end));
      if (!position) return;
      is_taken_[*position] = true;
      parts->entries.emplace_back(end, std::move(entries_[*position].open));
    };
    take(layout.codes);
    take(layout.scales);
    for (const std::string_view end : layout.others) {
      if (!end.empty()) take(end);
    }
    weights_.emplace_back(*codes, weight_entry(parts));
  }

  void refuse_if_codes(Entry& entry, bool is_beside_scales) const {
    const std::string_view part = last_part(entry.name);
    const bool is_weight = !has(part, "scale") && (has(part, "weight") || has(part, "_proj") ||
                                                   part.ends_with("blocks") || part == "W_q");
    const bool is_suspect = config_->refusal || part == "qweight" ||
                            (is_weight && (is_beside_scales || !config_->method.empty()));
    if (!is_suspect || !may_be_codes(entry)) return;
    const Error reason = config_->refusal.value_or(
        is_beside_scales
            ? schemes::misfit("it has codes and scales in a scheme that we do not know")
            : Error(ErrorKind::BadFile, "it is quantized, and the rest of its parts is missing",
                    "name the folder or the index if it has other shards, or give --raw for what is stored"));
    entry = refused_entry(entry.name, reason);
  }

  std::vector<Entry>& entries_;
  std::shared_ptr<const QuantizationConfig> config_;
  Job& job_;
  const std::vector<Layout>& layouts_ = schemes::all_layouts();
  std::vector<bool> is_taken_;
  std::vector<std::size_t> by_name_;
  std::deque<std::pair<std::size_t, Entry>> weights_;
};

}  // namespace

void join_quantized_weights(TensorFile& file, const Path& folder, Job& job) {
  if (file.format->may_have_parts) WeightJoiner(file.entries, folder, job).run();
}

bool scales_activations(std::string_view name) {
  constexpr auto kEnds = std::to_array<std::string_view>(
      {"input_scale", "input_scale_ub", "input_global_scale", "input_zero_point", "output_scale",
       "activation_scale", ".scale_input", ".qscale_act", ".k_scale", ".v_scale", ".q_scale", ".kv_scale"});
  return std::ranges::any_of(kEnds, [&](std::string_view end) { return name.ends_with(end); });
}

}  // namespace tensorloupe
