#pragma once

#include "core/files/conversion_table.h"
#include "core/io/format.h"

namespace tensorloupe::checkpoint {

class Conversion;

// What a converter makes of one tensor of its source.
struct Counterpart {
  using Change = ConversionTable::Change;

  // What all the names of one pattern have in common.
  struct Kind {
    const Change* change = nullptr;
    std::vector<const Change*> others;  // Those that other architectures make to such a tensor.
  };

  const Conversion& conversion;
  const Kind& kind;
  std::string name;
  std::int64_t layer = 0;
  std::optional<std::int64_t> member;  // Its index on the first axis, where several are stacked.

  // The part of the converted tensor that comes from the source; and what that should hold.
  TensorView part_of(const TensorView& converted) const;
  TensorView made_from(const TensorView& source, const Shape& of_part, const Change* change) const;
};

// A table, for one converted model.
class Conversion {
 public:
  // What `table` has counts before the format's own.
  Conversion(ConvertedModel model, ConversionTable table);

  const ConvertedModel& model() const { return model_; }
  const ConversionTable& table() const { return table_; }
  bool is_known() const { return table_.architectures.contains(model_.architecture); }

  // All that it may have become. With `as_name`, how it would have become that tensor.
  std::vector<Counterpart> counterparts(const std::string& name);
  Counterpart counterpart(const std::string& name, const std::string& as_name);

  // Whether the converter adds or drops a tensor of that name.
  bool has_no_partner(const std::string& name) const;

 private:
  const Counterpart::Kind& kind_of(const std::string& source, const std::string& converted);

  ConvertedModel model_;
  ConversionTable table_;
  std::map<std::pair<std::string, std::string>, Counterpart::Kind> kinds_;
};

}  // namespace tensorloupe::checkpoint
