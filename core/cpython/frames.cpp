#include "core/cpython/frames.h"

#include <algorithm>

namespace tensorloupe::python {
namespace {

// Far above real use. They end a walk through garbage.
constexpr std::int64_t kMaxThreads = 1 << 14;
constexpr std::int64_t kMaxNames = 1 << 16;
constexpr std::int64_t kMaxLineTable = 1 << 24;

// In a code object, after its header.
constexpr std::int64_t kNames = 80;
constexpr std::int64_t kKinds = 88;
constexpr std::int64_t kFileName = 96;
constexpr std::int64_t kQualifiedName = 112;
constexpr std::int64_t kLineTable = 120;

// Among a variable's kinds.
constexpr std::uint64_t kCellOrFree = 0xc0;

Address untagged(Address reference) { return {reference.value & ~kReferenceFlags}; }

// Null if all are calls from C.
Address first_python_frame(Memory& memory, const Release& release, Address frame) {
  for (std::int64_t step = 0;
       !frame.is_null() && memory.read_signed(frame + release.owner, 1) >= kFirstOwnerInC; ++step) {
    if (step == kMaxFrames) throw unexpected_layout("frame");
    frame = memory.read_pointer(frame + release.previous);
  }
  return frame;
}

// Each entry of the table starts with a byte that has its top bit set, then four bits for its form and three
// for how many instructions it covers, less one.
std::optional<std::int64_t> line_at(std::span<const std::uint8_t> table, std::int64_t line,
                                    std::int64_t instruction) {
  for (std::size_t at = 0; at < table.size(); ++at) {
    if ((table[at] & 0x80) == 0) continue;
    const int form = table[at] >> 3 & 15;
    if (form >= 10 && form <= 12) line += form - 10;
    if (form == 13 || form == 14) {
      // Six bits in each byte, the lowest first. The lowest of all is the sign.
      std::int64_t delta = 0;
      for (std::size_t i = 0; i < 6 && at + 1 + i < table.size(); ++i) {
        delta |= std::int64_t{table[at + 1 + i] & 63} << (6 * i);
        if ((table[at + 1 + i] & 64) == 0) break;
      }
      line += delta % 2 == 1 ? -(delta / 2) : delta / 2;
    }
    instruction -= (table[at] & 7) + 1;
    if (instruction < 0) return form == 15 ? std::nullopt : std::optional(line);
  }
  return std::nullopt;
}

}  // namespace

Frame::Frame(const Scope& scope, const Release& release, Address address)
    : release_(release),
      address_(address),
      code_(scope, untagged(scope.memory->read_pointer(address + release.code))) {
  if (!code_.is_a("code")) throw unexpected_layout("frame");
}

std::string Frame::function() const { return text_of(code_.other(code_.pointer(kQualifiedName)), release_); }

Address Frame::file_field() const { return code_.field(kFileName); }

std::string Frame::file() const { return text_of(code_.other(code_.pointer(kFileName)), release_); }

// The instructions follow the code object. A thread of a free-threaded build may run a copy, and then has no
// line.
std::optional<std::int64_t> Frame::line() const {
  const Address first = code_.address() + code_.type().integer(kTypeBasicSize);
  const auto instruction =
      static_cast<std::int64_t>(code_.memory().read_pointer(address_ + kFrameInstruction).value -
                                first.value) /
      2;
  const Object bytes = code_.other(code_.pointer(kLineTable));
  const std::int64_t size = bytes.integer(0);
  if (instruction < 0 || instruction >= code_.integer(0) || size < 0 || size > kMaxLineTable)
    return std::nullopt;
  std::vector<std::uint8_t> table(size);
  code_.memory().read_exactly(bytes.field(16), std::as_writable_bytes(std::span(table)));
  return line_at(table, code_.integer(release_.minor == 11 ? 56 : 52, 4), instruction);
}

bool Frame::is_users() const {
  const std::string path = file();
  constexpr auto kMarks =
      std::to_array({"/site-packages/", "/dist-packages/", "/lib/python3", "/lib64/python3", "<frozen "});
  return std::ranges::none_of(kMarks, [&](const char* mark) { return path.find(mark) != std::string::npos; });
}

void Frame::for_each_variable(const std::function<bool(const Object& name, Address object)>& visit) const {
  // A comprehension's, which leaves the name to others when unbound.
  constexpr std::uint64_t kHidden = 0x10;

  Memory& memory = code_.memory();
  const std::optional<Object::Items> names = code_.other(code_.pointer(kNames)).items();
  if (!names || names->count > kMaxNames) throw unexpected_layout("frame");
  for (std::int64_t i = 0; i < names->count; ++i) {
    const std::uint64_t kind = memory.read_unsigned(code_.other(code_.pointer(kKinds)).field(16 + i), 1);
    Address value = untagged(memory.read_pointer(address_ + (release_.variables + (8 * i))));
    if (!value.is_null() && (kind & kCellOrFree) != 0 && code_.other(value).is_a("cell"))
      value = code_.other(value).pointer(0);
    if (value.is_null() && (kind & kHidden) != 0) continue;
    if (!visit(code_.other(memory.read_pointer(names->first + (8 * i))), value)) return;
  }
}

std::optional<Object> Frame::self() const {
  std::optional<Object> found;
  for_each_variable([&](const Object& name, Address object) {
    if (!object.is_null() && text_of(name, release_) == "self") found = name.other(object);
    return false;
  });
  return found;
}

std::optional<Address> Frame::global(const std::string& name) const {
  const std::optional<Object> dict = globals();
  return dict ? Lookup(release_, name).in_dict(*dict) : std::nullopt;
}

Object code_of_function(const Object& function) {
  constexpr std::int64_t kCode = 32;
  if (!function.is_a("function") || !function.other(function.pointer(kCode)).is_a("code"))
    throw unexpected_layout("function");
  return function.other(function.pointer(kCode));
}

bool has_first_variable_in_cell(const Object& code) {
  return (code.memory().read_unsigned(code.other(code.pointer(kKinds)).field(16), 1) & kCellOrFree) != 0;
}

std::optional<Object> Frame::dict_at(std::int64_t offset) const {
  const Object dict = code_.other(code_.memory().read_pointer(address_ + offset));
  return !dict.address().is_null() && dict.is_a("dict") ? std::optional(dict) : std::nullopt;
}

std::optional<Object> Frame::locals_dict() const { return dict_at(release_.locals_dict); }

std::optional<Object> Frame::globals() const { return dict_at(release_.locals_dict - 16); }

std::optional<Frame> Frame::caller() const {
  Memory& memory = code_.memory();
  const Address outer =
      first_python_frame(memory, release_, memory.read_pointer(address_ + release_.previous));
  return outer.is_null() ? std::nullopt : std::optional(Frame(code_.scope(), release_, outer));
}

namespace {

// The innermost frame of each thread that has one.
std::map<std::int64_t, Address> frames_by_thread(const Scope& scope, const Release& release) {
  Memory& memory = *scope.memory;
  std::map<std::int64_t, Address> found;
  std::int64_t steps = 0;
  const auto next = [&](Address link) {
    if (++steps > kMaxThreads) throw unexpected_layout("list of threads");
    return memory.read_pointer(link);
  };
  for (Address interpreter = next(release.runtime + release.first_interpreter); !interpreter.is_null();
       interpreter = next(interpreter + release.next_interpreter)) {
    for (Address thread = next(interpreter + release.first_thread); !thread.is_null();
         thread = next(thread + 8)) {
      if (memory.read_pointer(thread + 16) != interpreter) throw unexpected_layout("thread state");
      Address frame = next(thread + release.frame);
      if (release.minor <= 12 && !frame.is_null()) frame = next(frame + release.frame_in_c_frame);
      frame = first_python_frame(memory, release, frame);
      if (!frame.is_null()) found.emplace(memory.read_signed(thread + release.native_thread_id, 8), frame);
    }
  }
  return found;
}

}  // namespace

Frame innermost_frame(const Scope& scope, const Release& release, std::int64_t thread_id) {
  const std::map<std::int64_t, Address> frames = frames_by_thread(scope, release);
  if (frames.contains(thread_id)) return {scope, release, frames.at(thread_id)};
  if (frames.size() == 1) return {scope, release, frames.begin()->second};
  throw Error(ErrorKind::Evaluation, "the selected thread is running no Python code",
              "select the thread that called from Python");
}

std::vector<Frame> frames_of(const Scope& scope, const Release& release, std::int64_t thread_id) {
  std::vector<Frame> frames;
  for (std::optional<Frame> frame = innermost_frame(scope, release, thread_id);
       frame && std::ssize(frames) < kMaxFrames; frame = frame->caller())
    frames.push_back(*frame);
  return frames;
}

Address own_innermost_frame(const Scope& scope, const Release& release, std::int64_t thread_id) {
  return frames_by_thread(scope, release)[thread_id];
}

}  // namespace tensorloupe::python
