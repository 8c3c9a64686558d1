#include "core/adapters/own_types/guess.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/type_name.h"
#include "core/adapters/own_types/described_tensor.h"
#include "core/adapters/own_types/named_tensors.h"
#include "core/adapters/registry.h"
#include "core/base/text.h"

namespace tensorloupe {
namespace {

using Words = std::initializer_list<std::string_view>;
using Names = std::vector<std::string>;

// "m_numDims_" is "numdims".
std::string plain(std::string_view name) {
  if (name.starts_with("m_") || (name.size() > 1 && name[0] == 'm' && name[1] >= 'A' && name[1] <= 'Z'))
    name.remove_prefix(1);
  std::string word = lowercase(name);
  std::erase(word, '_');
  return word;
}

bool is_integer(const TypePtr& type) {
  return type->info().kind == TypeKind::Signed || type->info().kind == TypeKind::Unsigned;
}

bool has_any(const std::string& word, Words parts) {
  return std::ranges::any_of(parts,
                             [&](std::string_view part) { return word.find(part) != std::string::npos; });
}

// "ld", "ldb", "leadingdim".
bool is_pitch(const std::string& word) {
  return (word.starts_with("ld") && word.size() <= 3) ||
         has_any(word, {"lead", "pitch", "stride", "step", "rowbytes"});
}

// A name that says nothing about where the values are, or what they mean.
bool is_bookkeeping(const std::string& word) {
  constexpr auto kWords =
      std::to_array<std::string_view>({"id", "uid", "tag", "magic", "layer", "cap", "refs", "fd"});
  return std::ranges::count(kWords, word) != 0 ||
         has_any(word, {"owns", "owned", "owner", "refcount", "capacity", "allocated", "device", "version",
                        "grad", "trainable", "dirty", "valid", "initiali", "readonly", "pinned", "layerid"});
}

// What a pointer or a container holds. Null for anything else.
TypePtr item_of(const TypePtr& type) {
  const TypeKind kind = type->info().kind;
  if (kind == TypeKind::Pointer || kind == TypeKind::Array) return type->target();
  if (!is_container(type) && !is_wrapper(type)) return nullptr;
  const TypePtr item = type->first_template_argument();
  return item && is_container(item) && is_wrapper(type) ? item->first_template_argument() : item;
}

// The members of a struct, sorted by what their names and types suggest.
struct Candidates {
  explicit Candidates(const TypePtr& type) {
    add(type);
    // Before an open array of numbers, a count is the shape. Bytes there are a message or a text.
    const Member* const end = open_end_of(type);
    if (has_shape() || end == nullptr || data != Names{end->name} || !is_typed) return;
    const auto is_count = [](const std::string& name) {
      const std::string word = plain(name);
      return word == "n" || word == "len" || word == "length" || word == "size" || word.starts_with("num") ||
             word.starts_with("nelem") || word.ends_with("count");
    };
    std::ranges::copy_if(unknowns, std::back_inserter(counts), is_count);
    std::erase_if(unknowns, is_count);
  }

  void add(const TypePtr& type) {
    for (const Member& member : type->members()) {
      if (member.name.empty()) {
        add(member.type);
      } else {
        sort(member.name, member.type);
      }
    }
  }

  void sort(const std::string& name, const TypePtr& type) {
    const std::string word = plain(name);
    const auto is = [&](Words words) { return std::ranges::count(words, word) != 0; };
    const auto has = [&](Words parts) { return has_any(word, parts); };
    const TypePtr item = item_of(type);
    const bool holds_integers = item && is_integer(item);
    if (holds_integers && is({"shape", "dims", "dim", "sizes", "size", "dimensions", "extents"})) {
      shapes.push_back(name);
      needs_rank = type->info().kind == TypeKind::Pointer;
      may_have_spare_axes = fixed_array(type).has_value();
    } else if (holds_integers && is({"strides", "stride"})) {
      strides.push_back(name);
    } else if (is_integer(type) && is({"ndim", "ndims", "rank", "numdims", "numdim", "dims"})) {
      ranks.push_back(name);
    } else if (is_integer(type) && is({"rows", "nrows", "numrows"})) {
      rows.push_back(name);
    } else if (is_integer(type) && is({"cols", "ncols", "numcols", "columns"})) {
      columns.push_back(name);
    } else if (is_integer(type) &&
               is({"dtype", "type", "datatype", "elemtype", "elementtype", "scalartype"})) {
      dtypes.push_back(name);
    } else if (has({"offset", "stride", "pitch", "step", "major", "transpos", "layout", "channels",
                    "order"}) ||
               is({"depth", "batch", "roi", "origin"}) || (!item && is_pitch(word))) {
      doubts.push_back(name);
    } else if (item && word.find("name") == std::string::npos &&
               (element_type_of(innermost_type(item)) || item->info().name == "void")) {
      data.push_back(name);
      is_typed = item->info().name != "void" && innermost_type(item)->info().byte_size != 1;
    } else if (!item && (has({"scale", "zeropoint"}) || is({"zp", "bias", "zero"}) ||
                         type->info().kind == TypeKind::Float)) {
      factors.push_back(name);
    } else if ((is_integer(type) || type->info().kind == TypeKind::Bool) && !is_bookkeeping(word)) {
      unknowns.push_back(name);
    }
  }

  bool has_shape() const { return !shapes.empty() || (!rows.empty() && !columns.empty()) || !counts.empty(); }

  // Where no one member is the shape.
  Names lengths() const {
    return counts.empty() ? Names{rows.front(), columns.front()} : Names{counts.front()};
  }

  // Why the names do not settle it. Empty if they do.
  std::string ambiguity() const {
    if (data.size() > 1) return "its data may be in any of " + join(data, ", ");
    if (shapes.size() + std::max(rows.size(), columns.size()) > 1 || counts.size() > 1 ||
        strides.size() > 1 || ranks.size() > 1)
      return "several members may be its shape";
    if (!shapes.empty() && needs_rank && ranks.empty())
      return "no member says how long " + shapes.front() + " is";
    if (!doubts.empty()) return "we cannot tell what " + join(doubts, ", ") + " means for its layout";
    return !dtypes.empty() && !is_typed ? "we cannot tell which dtype " + dtypes.front() + " stands for" : "";
  }

  Names data, shapes, strides, ranks, rows, columns, counts, dtypes, doubts, factors, unknowns;
  bool needs_rank = false;
  bool may_have_spare_axes = false;
  bool is_typed = false;
};

// On one line, as an error is.
std::string as_toml(const std::string& type_name, const Candidates& found) {
  const auto quoted = [](const std::string& text) { return '"' + text + '"'; };
  Names parts{"name = " + quoted(type_name),
              "data = " + quoted(found.data.size() == 1 ? found.data.front() : "?")};
  parts.push_back("shape = " + (found.shapes.empty() ? "[" + join(mapped(found.lengths(), quoted), ", ") + "]"
                                                     : quoted(found.shapes.front())));
  if (!found.ranks.empty() || found.needs_rank)
    parts.push_back("rank = " + quoted(found.ranks.empty() ? "?" : found.ranks.front()));
  if (!found.strides.empty()) parts.push_back("strides = " + quoted(found.strides.front()));
  bool has_strides = !found.strides.empty();
  for (const std::string& name : found.doubts) {
    const std::string word = plain(name);
    const std::string unit = word.find("byte") != std::string::npos ? "byte_" : "";
    if (word.ends_with("offset")) {
      parts.push_back(unit + "offset = " + quoted(name));
    } else if (is_pitch(word) && found.shapes.empty() && found.counts.empty() &&
               !std::exchange(has_strides, true)) {
      parts.push_back(
          fmt::format("{}strides = [{}, {}]", unit, quoted(name), unit.empty() ? "1" : quoted("?")));
    }
  }
  if (!found.dtypes.empty() && !found.is_typed)
    parts.push_back("dtype = " + quoted(found.dtypes.front()) + ", dtypes = { 0 = \"?\" }");
  return "type = [{ " + join(parts, ", ") + " }]";
}

Error undecided(const std::string& reason, const std::string& type_name, const Candidates& found) {
  return {
      ErrorKind::Unsupported, fmt::format("{} looks like a tensor, but {}", type_name, reason),
      "fill in this line, put it in a file, and run tensor-config types FILE: " + as_toml(type_name, found)};
}

}  // namespace

bool looks_like_tensor(const TypePtr& type) {
  if (type->info().kind != TypeKind::Record || type->info().name.starts_with("std::") || has_adapter(type) ||
      has_named_tensors(type))
    return false;
  const Candidates found(type);
  return !found.data.empty() && found.has_shape();
}

Reading read_by_guess(const Value& object) {
  const Candidates found(object.type());
  const std::string type_name = template_name(object.info().name);
  TensorDescription description{.data = found.data.front(), .source = "what its members' names suggest"};
  if (const std::string reason = found.ambiguity(); !reason.empty())
    throw undecided(reason, type_name, found);
  Names shape = found.shapes;
  if (shape.empty()) {
    description.shape = shape = found.lengths();
  } else {
    description.shape = shape.front();
    if (!found.ranks.empty()) shape.push_back(description.rank = found.ranks.front());
  }
  if (!found.strides.empty()) description.strides = found.strides.front();
  std::string note = fmt::format(
      "took {} for the data, {} for the shape, and {}", description.data, join(shape, " and "),
      found.strides.empty() ? "row-major order" : found.strides.front() + " for strides in elements");
  if (!found.factors.empty())
    note += fmt::format("; these are the stored values, and {} {} not applied", join(found.factors, " and "),
                        found.factors.size() == 1 ? "is" : "are");

  const auto checked = [=](Tensor tensor) {
    const TensorView& view = tensor.view;
    const std::int64_t size = view.dtype().byte_size;
    const auto counts_bytes = [&](const Axis& axis) { return axis.byte_stride % (size * size) == 0; };
    if (!found.strides.empty() && size > 1 && view.element_count() > 1 &&
        std::ranges::all_of(view.axes(), counts_bytes))
      throw undecided(found.strides.front() + " may count bytes (write byte_strides if so)", type_name,
                      found);
    if (!found.counts.empty() && plain(found.counts.front()) == "size" && view.element_count() % size == 0 &&
        view.element_count() != 0)
      throw undecided(fmt::format("{0} may count bytes (write {0} / {1} if so)", found.counts.front(), size),
                      type_name, found);
    if (found.may_have_spare_axes && found.ranks.empty() && view.element_count() == 0 &&
        view.axes().front().length != 0)
      throw undecided("the zeros in " + found.shapes.front() + " may be unused axes", type_name, found);
    // Any other number may be a pitch, an offset or an order, unless its value rules that out.
    for (const std::string& name : found.unknowns) {
      const Value member = object.member(name);
      const std::int64_t value = member.integer();
      const bool is_size = (value == view.element_count() || value == view.byte_count() || value == size) &&
                           has_any(plain(name), {"size", "count", "len", "num", "bytes", "elem", "total"});
      const bool may_be_order =
          has_any(plain(name), {"row", "col", "fortran"}) || member.type()->enumerator_name(0);
      const bool is_count = plain(name) == "n" && value == view.element_count();
      if (!is_size && !is_count && (value != 0 || may_be_order))
        throw undecided(fmt::format("we cannot tell whether {} is a pitch, an offset or an order", name),
                        type_name, found);
    }
    tensor.note = note;
    return tensor;
  };
  Reading reading = read_described(object, description);
  if (auto* untyped = std::get_if<Untyped>(&reading))
    return Untyped{untyped->reason, [=, as = untyped->as](const Dtype& dtype) { return checked(as(dtype)); }};
  return checked(std::get<Tensor>(reading));
}

}  // namespace tensorloupe
