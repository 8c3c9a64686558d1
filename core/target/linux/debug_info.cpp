#include "core/target/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>
#include <span>

#include "core/base/cancellation.h"
#include "core/base/descriptor.h"
#include "core/base/text.h"
#include "core/target/linux/dwarf_dies.h"

namespace tensorloupe {
namespace {

// Compilers and debuggers differ in spaces, in the suffixes of numbers, and in "long unsigned int".
std::string spelling_key(std::string_view name) {
  std::string key;
  std::vector<std::string_view> words;
  for (std::size_t at = 0; at <= name.size();) {
    const auto* const end = std::find_if_not(name.begin() + at, name.end(), is_word_character);
    std::string_view word(name.begin() + at, end);
    at += word.size() + 1;
    if (!word.empty() && word.front() >= '0' && word.front() <= '9')
      word = word.substr(0, word.find_first_of("uUlL"));
    if (!word.empty() && word != "int") words.push_back(word);
    if (end != name.end() && *end == ' ') continue;
    std::ranges::sort(words);
    key += fmt::format("{}{}", fmt::join(words, " "), end == name.end() ? ' ' : *end);
    words.clear();
  }
  return key;
}

// "Inner" for "Outer<a::b>::Inner<int>"; empty for "Outer::(unnamed struct)".
std::string_view own_name(std::string_view name) {
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t i = 0; i < name.size(); ++i) {
    depth += name[i] == '<' || name[i] == '(' ? 1 : name[i] == '>' || name[i] == ')' ? -1 : 0;
    if (depth == 0 && name[i] == ':') start = i + 1;
  }
  return name.substr(start, name.find_first_of("<(", start) - start);
}

bool has_reversed_numbers(Dwarf_Die member, bool is_big_endian) {
  Dwarf_Attribute attribute;
  Dwarf_Die type = member;
  for (int depth = 0; depth < kMostNestedScopes; ++depth) {
    if (dwarf_formref_die(dwarf_attr(&type, DW_AT_type, &attribute), &type) == nullptr) break;
    if (const auto order = constant_of(type, DW_AT_endianity))
      return *order == (is_big_endian ? DW_END_little : DW_END_big);
    if (dwarf_tag(&type) == DW_TAG_pointer_type) break;
  }
  return false;
}

RecordLayout layout_of_die(Dwarf_Die record, bool is_big_endian) {
  RecordLayout layout{constant_of(record, DW_AT_byte_size).value_or(0)};
  for (const int tag : {DW_TAG_inheritance, DW_TAG_member}) {
    for_each_child(record, [&](Dwarf_Die part) {
      const auto has = [&](unsigned name) { return dwarf_hasattr(&part, name) != 0; };
      if (dwarf_tag(&part) != tag || has(DW_AT_bit_size) || has(DW_AT_declaration) ||
          name_of_die(part).starts_with("_vptr"))
        return;
      layout.parts.push_back(
          {std::string(name_of_die(part)),
           has(DW_AT_data_member_location) ? constant_of(part, DW_AT_data_member_location) : 0,
           tag == DW_TAG_member && has_reversed_numbers(part, is_big_endian)});
    });
  }
  return layout;
}

template <class Field>
bool agree_in(const RecordLayout& a, const RecordLayout& b, Field field) {
  return std::ranges::equal(a.parts, b.parts, {}, field, field);
}

// The records that one compilation unit defines.
class UnitIndex {
 public:
  struct Record {
    Dwarf_Die die;
    std::shared_ptr<const std::string> scope;  // Such as "a::B::".
  };

  explicit UnitIndex(Dwarf_Die unit) { add_scope(unit, "", 0); }

  std::unordered_multimap<std::string_view, Record> records;  // By their own names.
  std::optional<bool> is_char_signed;

 private:
  void add_scope(Dwarf_Die parent, const std::string& scope, int depth) {
    if (depth > kMostNestedScopes) return;
    std::shared_ptr<const std::string> shared;
    for_each_child(parent, [&](Dwarf_Die die) {
      const int tag = dwarf_tag(&die);
      const bool is_record =
          tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
      const bool is_block = tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block;
      if (tag == DW_TAG_base_type && name_of_die(die) == "char" &&
          dwarf_bytesize(&die) == 1)  // Rust's is wider.
        is_char_signed = constant_of(die, DW_AT_encoding) == DW_ATE_signed_char;
      if (!is_record && !is_block && tag != DW_TAG_namespace) return;
      const bool is_defined = dwarf_hasattr(&die, DW_AT_declaration) == 0;
      if (is_block) return is_defined ? add_scope(die, "", depth + 1) : void();
      const std::string_view name = name_of_die(die);
      if (is_record && is_defined) {
        if (!shared) shared = std::make_shared<const std::string>(scope);
        records.emplace(name.substr(0, name.find('<')), Record{die, shared});
      }
      if (!scope.empty() || name != "std")
        add_scope(die, fmt::format("{}{}::", scope, name.empty() ? "(anonymous namespace)" : name),
                  depth + 1);
    });
  }
};

class DwarfFile final : public DebugInfo {
 public:
  explicit DwarfFile(const std::string& path)
      : file_(Descriptor::for_reading(path)), dwarf_(dwarf_begin(file_.number(), DWARF_C_READ), dwarf_end) {
    Dwarf_Die die;
    Dwarf_Die split;
    std::uint8_t kind = 0;
    for (Dwarf_CU* unit = nullptr;
         dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, &kind, &die, &split) == 0;) {
      if (kind == DW_UT_skeleton && split.addr != nullptr) die = split;
      by_name_.emplace(std::filesystem::path(name_of_die(die)).filename(), units_.size());
      units_.push_back({die});
    }
  }

  // One without a build ID must be taken on trust.
  bool is_build(const std::string& id) const {
    if (units_.empty()) return false;
    const void* bytes = nullptr;
    const ssize_t size = dwelf_elf_gnu_build_id(dwarf_getelf(dwarf_.get()), &bytes);
    return size <= 0 ||
           fmt::format("{:02x}", fmt::join(std::span(static_cast<const std::uint8_t*>(bytes), size), "")) ==
               lowercase(id);
  }

  std::vector<RecordLayout> layouts(const std::string& name, const RecordLayout& assumed,
                                    const std::string& unit, bool may_be_wrong) override {
    const std::scoped_lock lock(mutex_);
    const auto key = std::tuple(name, assumed, unit);
    auto known = answers_.find(key);
    if (known == answers_.end()) known = answers_.emplace(key, search(name, assumed, unit)).first;
    const auto& [confirming, others] = known->second;
    return confirming.empty() && may_be_wrong ? others : confirming;
  }

  std::optional<bool> is_char_signed(const std::string& unit) override {
    const std::scoped_lock lock(mutex_);
    const auto found = by_name_.find(unit);
    std::optional<bool> is_signed =
        found == by_name_.end() ? std::nullopt : index_of(found->second).is_char_signed;
    for (std::size_t i = 0; i < units_.size() && !is_signed; ++i) is_signed = index_of(i).is_char_signed;
    return is_signed;
  }

  std::optional<VariablePlace> variable(const std::string& unit, std::uint64_t pc,
                                        const VariableKey& key) override {
    const std::scoped_lock lock(mutex_);
    for (auto [at, end] = by_name_.equal_range(unit); at != end; ++at) {
      if (auto place = variables_of(units_[at->second]).find(pc, key)) return place;
    }
    return std::nullopt;
  }

  std::set<std::string> in_wide_registers(const std::string& unit, std::uint64_t pc) override {
    const std::scoped_lock lock(mutex_);
    std::set<std::string> names;
    for (auto [at, end] = by_name_.equal_range(unit); at != end; ++at)
      names.merge(variables_of(units_[at->second]).in_wide_registers(pc));
    return names;
  }

  std::optional<FrameRule> frame_rule(const std::string& code_path, std::uint64_t pc) override {
    const std::scoped_lock lock(mutex_);
    const auto known = frame_rules_.find(pc);
    return known != frame_rules_.end() ? known->second : frame_rules_[pc] = frame_rule_in(code_path, pc);
  }

 private:
  struct Unit {
    Dwarf_Die die;
    std::optional<UnitIndex> index;
    std::optional<UnitVariables> variables;
  };

  struct Answer {
    std::vector<RecordLayout> confirming;
    std::vector<RecordLayout> others;
  };

  static UnitVariables& variables_of(Unit& unit) {
    return unit.variables ? *unit.variables : unit.variables.emplace(unit.die);
  }

  const UnitIndex& index_of(std::size_t position) {
    poll_cancellation();
    Unit& unit = units_[position];
    return unit.index ? *unit.index : unit.index.emplace(unit.die);
  }

  Answer search(const std::string& name, const RecordLayout& assumed, const std::string& unit) {
    const bool is_big_endian = elf_getident(dwarf_getelf(dwarf_.get()), nullptr)[EI_DATA] == ELFDATA2MSB;
    const std::string spelling = spelling_key(name);
    std::vector<RecordLayout> confirming;
    std::vector<RecordLayout> others;
    const auto look_in = [&](std::size_t position, std::string_view own) {
      for (auto [at, end] = index_of(position).records.equal_range(own); at != end; ++at) {
        const auto& [die, scope] = at->second;
        if (!own.empty() && spelling_key(*scope + std::string(name_of_die(die))) != spelling) continue;
        RecordLayout layout = layout_of_die(die, is_big_endian);
        if (!agree_in(layout, assumed, &RecordLayout::Part::name)) continue;
        const bool confirms = layout.byte_size == assumed.byte_size &&
                              agree_in(layout, assumed, &RecordLayout::Part::byte_offset);
        std::vector<RecordLayout>& found = confirms ? confirming : others;
        if ((confirms || !own.empty()) && std::ranges::count(found, layout) == 0)
          found.push_back(std::move(layout));
      }
    };
    // A record with no name of its own, which a debugger may call by its typedef, is defined where it is
    // used.
    const std::string_view own = own_name(name);
    for (const std::string_view wanted : {own, std::string_view()}) {
      for (auto [at, end] = by_name_.equal_range(unit); at != end; ++at) look_in(at->second, wanted);
      if (!confirming.empty()) return {confirming};
      if (!others.empty()) break;
    }
    for (std::size_t i = 0; i < units_.size() && confirming.empty() && !own.empty(); ++i) look_in(i, own);
    return {confirming, others};
  }

  Descriptor file_;
  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_;
  std::mutex mutex_;
  std::vector<Unit> units_;
  std::multimap<std::string, std::size_t> by_name_;
  std::map<std::tuple<std::string, RecordLayout, std::string>, Answer> answers_;
  std::map<std::uint64_t, std::optional<FrameRule>> frame_rules_;
};

}  // namespace

std::shared_ptr<DebugInfo> DebugInfo::open(const std::string& path, const std::string& build_id) {
  auto file = std::make_shared<DwarfFile>(path);
  return file->is_build(build_id) ? file : nullptr;
}

}  // namespace tensorloupe
