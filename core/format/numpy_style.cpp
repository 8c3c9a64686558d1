#include "core/format/numpy_style.h"

#include "core/base/cancellation.h"

namespace tensorloupe {
namespace {

// Lays words out in nested brackets. An axis at depth d starts in column d, and its lines must leave room
// for the d + 1 brackets that may close after them.
class Nest {
 public:
  Nest(const EdgeItems& items, const NumpyStyle& style)
      : axes_(items.axes),
        words_(numpy_words(items, style.precision)),
        line_width_(style.line_width),
        has_commas_(style.has_commas) {}

  std::string text() && {
    if (axes_.empty()) return words_.front();
    write_axis(0);
    return std::move(text_);
  }

 private:
  void write_axis(std::size_t depth) {
    const auto [length, has_gap] = axes_[depth];
    const std::size_t axes_inside = axes_.size() - depth - 1;
    text_ += '[';
    for (std::int64_t slot = 0; slot < length + (has_gap ? 1 : 0); ++slot) {
      const bool is_gap = has_gap && slot == length / 2;
      if (slot > 0 && has_commas_) text_ += ',';
      if (axes_inside == 0) {
        write_word(is_gap ? "..." : words_[next_word_++], slot == 0, depth);
        continue;
      }
      if (slot > 0) start_line(axes_inside, depth);
      if (is_gap) {
        text_ += "...";
      } else {
        write_axis(depth + 1);
      }
    }
    text_ += ']';
  }

  void write_word(const std::string& word, bool is_first, std::size_t depth) {
    poll_cancellation();
    if (!is_first) {
      const auto needed = static_cast<std::int64_t>(text_.size() - line_start_ + 1 + word.size() + depth + 1);
      if (needed > line_width_) {
        if (!has_commas_) text_.erase(text_.find_last_not_of(' ') + 1);
        start_line(1, depth);
      } else {
        text_ += ' ';
      }
    }
    text_ += word;
  }

  void start_line(std::size_t newlines, std::size_t depth) {
    text_.append(newlines, '\n');
    line_start_ = text_.size();
    text_.append(depth + 1, ' ');
  }

  const std::vector<EdgeItems::ShownAxis>& axes_;
  std::vector<std::string> words_;
  std::int64_t line_width_;
  bool has_commas_;
  std::size_t next_word_ = 0;
  std::string text_;
  std::size_t line_start_ = 0;
};

}  // namespace

std::string numpy_text(const EdgeItems& items, const NumpyStyle& style) {
  return items.values.empty() ? "[]" : Nest(items, style).text();
}

}  // namespace tensorloupe
