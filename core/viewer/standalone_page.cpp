#include <fmt/core.h>

#include "core/format/json_parts.h"
#include "core/viewer/page_files.h"

namespace tensorloupe::viewer {
namespace {

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = 0; (at = text.find(from)) != std::string_view::npos;
       text.remove_prefix(at + from.size()))
    result.append(text.substr(0, at)).append(to);
  return result.append(text);
}

// So that no text in it can end the script.
std::string script_text(std::string_view json) { return replaced(json, "<", "\\u003c"); }

std::string_view page_file(std::string_view name) {
  return std::ranges::find(page_files(), name, &PageFile::name)->text;
}

// A module in a data: URL has no folder, so it imports the others by their bare names.
std::string import_map() {
  json::Json imports;
  for (const auto& [name, text] : page_files()) {
    if (!name.ends_with(".js")) continue;
    std::string url = "data:text/javascript;charset=utf-8,";
    for (const unsigned char c : replaced(text, "from \"./", "from \""))
      c < ' ' || c > '~' || c == '%' || c == '#' ? url += fmt::format("%{:02X}", c)
                                                 : url += static_cast<char>(c);
    imports[std::string(name)] = url;
  }
  return json::text({{"imports", imports}});
}

}  // namespace

std::string standalone_page(std::string_view data) {
  const std::string_view page = page_file("index.html");
  const std::size_t start = page.find("<link rel=\"stylesheet\"");
  return fmt::format(
      "{}<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; "
      "style-src 'unsafe-inline'; script-src 'unsafe-inline' data:\">\n<style>{}</style>\n"
      "<script type=\"application/json\" id=\"report\">{}</script>\n<script type=\"importmap\">{}</script>\n"
      "<script type=\"module\">import \"main.js\";</script>\n{}",
      page.substr(0, start), page_file("style.css"), script_text(data), script_text(import_map()),
      page.substr(page.find("</head>", start)));
}

}  // namespace tensorloupe::viewer
