#include "lldb_plugin/sb_type.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "core/base/error.h"
#include "core/base/text.h"
#include "lldb_plugin/sb_layout.h"

namespace tensorloupe::lldb_plugin {
namespace {

using lldb::SBType;

TypeKind kind_of(SBType type) {
  if (type.IsReferenceType()) return TypeKind::Reference;
  if (type.IsPointerType()) return TypeKind::Pointer;
  if (type.IsArrayType() || type.IsVectorType()) return TypeKind::Array;
  const lldb::TypeClass type_class = type.GetTypeClass();
  if (type_class == lldb::eTypeClassEnumeration) {
    const SBType underlying = type.GetEnumerationIntegerType().GetCanonicalType();
    return underlying.IsValid() ? kind_of(underlying) : TypeKind::Other;
  }
  if ((type_class & (lldb::eTypeClassClass | lldb::eTypeClassStruct | lldb::eTypeClassUnion)) != 0)
    return TypeKind::Record;

  const std::uint32_t flags = type.GetTypeFlags();
  if (type_class == lldb::eTypeClassComplexFloat) return TypeKind::Complex;
  if (type.GetBasicType() == lldb::eBasicTypeBool) return TypeKind::Bool;
  if ((flags & lldb::eTypeIsInteger) != 0)
    return (flags & lldb::eTypeIsSigned) != 0 ? TypeKind::Signed : TypeKind::Unsigned;
  // LLDB sets no flag for the 16-bit floats. The core goes by the name in any case.
  return type_class == lldb::eTypeClassBuiltin && type.GetByteSize() != 0 ? TypeKind::Float : TypeKind::Other;
}

// LLDB makes up an empty definition for a class that the debug info only declares.
bool is_only_declared(SBType type) { return !type.IsTypeComplete() || type.GetByteSize() == 0; }

// From the name, since the size is of no use where the elements are only declared.
std::optional<std::int64_t> array_length(SBType type, const std::string& name) {
  if (type.IsVectorType()) {
    // One of three is padded to four.
    constexpr std::string_view kCount = "ext_vector_type(";
    if (const std::size_t at = name.find(kCount); at != std::string::npos)
      return parse_integer(name.substr(at + kCount.size(), name.find(')', at) - at - kCount.size()));
    const std::uint64_t element_size = type.GetVectorElementType().GetByteSize();
    return element_size == 0 ? std::nullopt : std::optional<std::int64_t>(type.GetByteSize() / element_size);
  }
  const std::size_t open = name.find('[', name.rfind('>') + 1);
  if (open == std::string::npos) return std::nullopt;
  const auto length = parse_integer(std::string_view(name).substr(open + 1, name.find(']', open) - open - 1));
  return length == 0 ? std::nullopt : length;
}

// A struct with no name of its own goes by the typedef that names it, as is usual in C.
std::string name_of(SBType declared) {
  std::string name = text_of(declared.GetCanonicalType().GetUnqualifiedType().GetName());
  if (!name.ends_with("(unnamed struct)") && !name.ends_with("(anonymous struct)")) return name;
  while (declared.GetTypedefedType().IsTypedefType()) declared = declared.GetTypedefedType();
  return text_of(declared.GetUnqualifiedType().GetName());
}

// Before version 13, GCC makes these vectors of shorts. Only their names tell, so arrays of them count too.
bool holds_bfloat16_vectors(SBType declared) {
  for (; declared.IsValid();
       declared = declared.IsTypedefType() ? declared.GetTypedefedType() : declared.GetArrayElementType()) {
    const std::string name = text_of(declared.GetUnqualifiedType().GetName());
    if (name == "__m128bh" || name == "__m256bh" || name == "__m512bh") return true;
  }
  return false;
}

// Other typedefs are dropped.
SBType keeping_bfloat16(SBType declared) {
  return holds_bfloat16_vectors(declared) ? declared : declared.GetCanonicalType();
}

class Bfloat16Type final : public Type {
 public:
  const TypeInfo& info() override { return info_; }
  TypePtr target() override { return nullptr; }
  const std::vector<Member>& members() override { return members_; }
  Address locate_virtual_base(Type& /*base*/, Address object) override { return object; }
  TypePtr first_template_argument() override { return nullptr; }

 private:
  TypeInfo info_{TypeKind::Float, "__bf16", "__bf16", 2};
  std::vector<Member> members_;
};

bool has_no_data(Type& type) {
  return type.info().byte_size && std::ranges::all_of(type.members(), [](const Member& member) {
           return member.is_base && has_no_data(*member.type);
         });
}

class LldbType final : public Type {
 public:
  LldbType(SBType type, Origin origin, Lengths lengths, bool is_reversed = false)
      : declared_(type),
        type_(type.GetCanonicalType().GetUnqualifiedType()),
        origin_(std::move(origin)),
        lengths_(lengths),
        is_reversed_(is_reversed) {}

  const TypeInfo& info() override {
    if (!info_) {
      TypeInfo info{kind_of(type_), name_of(declared_), text_of(declared_.GetName()), {}, {}};
      if (info.kind == TypeKind::Record) {
        if (!is_only_declared(type_)) layout_ = true_layout(type_, origin_);
        if (layout_) info.byte_size = layout_->byte_size;
      } else if (info.kind == TypeKind::Array) {
        if (lengths_ == Lengths::AsNamed) info.length = array_length(type_, info.name);
        const TypePtr item = element();
        const std::optional<std::int64_t> item_size = item ? item->info().byte_size : std::nullopt;
        info.byte_size = info.length && item_size && !type_.IsVectorType() ? *info.length * *item_size
                                                                           : type_.GetByteSize();
      } else {
        info.byte_size = type_.GetByteSize();
        info.is_reversed = is_reversed_;
        if (const auto is_signed = info.name == "char" ? is_char_signed(origin_) : std::nullopt)
          info.kind = *is_signed ? TypeKind::Signed : TypeKind::Unsigned;
      }
      info_ = std::move(info);
    }
    return *info_;
  }

  TypePtr target() override {
    switch (info().kind) {
      case TypeKind::Pointer:
        return wrap_type(keeping_bfloat16(declared_.GetPointeeType()), origin_, lengths_);
      case TypeKind::Reference:
        return wrap_type(keeping_bfloat16(declared_.GetDereferencedType()), origin_, lengths_);
      case TypeKind::Array:
        return element();
      default:
        return nullptr;
    }
  }

  const std::vector<Member>& members() override {
    if (!members_)
      members_ = info().kind == TypeKind::Record && layout_ ? list_members() : std::vector<Member>();
    return *members_;
  }

  Address locate_virtual_base(Type& base, Address object) override {
    lldb::SBValue whole =
        origin_.target.CreateValueFromAddress("whole", lldb::SBAddress(object.value, origin_.target), type_)
            .GetNonSyntheticValue();
    for (std::uint32_t i = 0; i < type_.GetNumberOfDirectBaseClasses(); ++i) {
      lldb::SBValue child = whole.GetChildAtIndex(i);
      const bool is_it =
          text_of(child.GetType().GetCanonicalType().GetUnqualifiedType().GetName()) == base.info().name;
      if (is_it && child.GetLoadAddress() != LLDB_INVALID_ADDRESS) return {child.GetLoadAddress()};
    }
    // LLDB leaves out a base without data, and then any address serves.
    if (has_no_data(base)) return object;
    throw Error(ErrorKind::Unsupported, "cannot find the virtual base " + base.info().name,
                "cast the object to it");
  }

  TypePtr first_template_argument() override { return wrap_type(type_.GetTemplateArgumentType(0), origin_); }

  std::optional<std::string> enumerator_name(std::int64_t value) override {
    lldb::SBTypeEnumMemberList enumerators = type_.GetEnumMembers();
    for (std::uint32_t i = 0; i < enumerators.GetSize(); ++i) {
      lldb::SBTypeEnumMember enumerator = enumerators.GetTypeEnumMemberAtIndex(i);
      const bool is_it = info().kind == TypeKind::Signed
                             ? enumerator.GetValueAsSigned() == value
                             : std::cmp_equal(enumerator.GetValueAsUnsigned(), value);
      if (is_it) return text_of(enumerator.GetName());
    }
    return std::nullopt;
  }

  bool is_plain() override {
    for (std::uint32_t i = 0; i < type_.GetNumberOfMemberFunctions(); ++i) {
      lldb::SBTypeMemberFunction function = type_.GetMemberFunctionAtIndex(i);
      SBType first = function.GetArgumentTypeAtIndex(0);
      const bool copies = function.GetKind() == lldb::eMemberFunctionKindConstructor &&
                          first.IsReferenceType() &&
                          first.GetDereferencedType().GetCanonicalType().GetUnqualifiedType() == type_;
      if (copies || function.GetKind() == lldb::eMemberFunctionKindDestructor) return false;
    }
    return !type_.IsVectorType() && !type_.IsPolymorphicClass();
  }

  // LLDB maps every 16-bit float to one type, but the module's debug info still has the names.
  std::vector<std::string> possible_names() override {
    if (info().kind != TypeKind::Float || info().byte_size != 2 || info().name == "__bf16")
      return {info().name};
    std::vector<std::string> used;
    for (const char* name : {"_Float16", "__fp16", "__bf16"}) {
      if (module_has(name)) used.emplace_back(name);
    }
    return used.empty() ? std::vector<std::string>{"_Float16", "__bf16"} : used;
  }

 private:
  bool module_has(const char* name) { return origin_.module.FindTypes(name).GetSize() != 0; }

  TypePtr element() {
    if (element_) return element_;
    const bool is_vector = type_.IsVectorType();
    if (is_vector && holds_bfloat16_vectors(declared_)) return element_ = std::make_shared<Bfloat16Type>();
    const SBType item =
        is_vector ? type_.GetVectorElementType() : keeping_bfloat16(declared_.GetArrayElementType());
    if (item.IsValid()) element_ = std::make_shared<LldbType>(item, origin_, lengths_, is_reversed_);
    return element_;
  }

  std::vector<Member> list_members() {
    std::vector<Member> members;
    const bool is_union = type_.GetTypeClass() == lldb::eTypeClassUnion;
    for_each_part(type_, [&](lldb::SBTypeMember& member, bool is_base) {
      const RecordLayout::Part& part = layout_->parts.at(members.size());
      const SBType type = is_union ? true_type_in_union(type_, member, origin_) : member.GetType();
      members.push_back({part.name, part.byte_offset,
                         std::make_shared<LldbType>(type, origin_, Lengths::AsNamed, part.is_reversed),
                         is_base});
    });
    return members;
  }

  SBType declared_;
  SBType type_;
  Origin origin_;
  Lengths lengths_;
  bool is_reversed_;
  TypePtr element_;
  std::optional<RecordLayout> layout_;  // Of a record that is defined.
  std::optional<TypeInfo> info_;
  std::optional<std::vector<Member>> members_;
};

// A pane meets the same types at each stop, and to learn one takes far longer than to read an object of it.
class KnownTypes {
 public:
  TypePtr wrap(SBType type, const Origin& origin) {
    constexpr std::size_t kMost = 4096;
    const std::uint32_t process = lldb::SBTarget(origin.target).GetProcess().GetUniqueID();
    if (std::exchange(process_, process) != process || known_.size() == kMost) known_.clear();
    const char* const name = type.GetName();  // LLDB keeps one copy of each.
    for (auto [at, end] = known_.equal_range(name); at != end; ++at) {
      auto& [same, place, wrapped] = at->second;
      if (same == type && place.module == origin.module && place.unit == origin.unit) return wrapped;
    }
    const TypePtr wrapped = std::make_shared<LldbType>(type, origin, Lengths::AsNamed);
    known_.insert({name, {type, origin, wrapped}});
    return wrapped;
  }

 private:
  std::uint32_t process_ = 0;
  std::multimap<const char*, std::tuple<SBType, Origin, TypePtr>> known_;
};

}  // namespace

TypePtr wrap_type(const SBType& type, const Origin& origin, Lengths lengths) {
  if (!type.IsValid()) return nullptr;
  if (lengths != Lengths::AsNamed || !origin.module.IsValid())
    return std::make_shared<LldbType>(type, origin, lengths);
  return lasting<KnownTypes>(std::hash<std::thread::id>()(std::this_thread::get_id())).wrap(type, origin);
}

}  // namespace tensorloupe::lldb_plugin
