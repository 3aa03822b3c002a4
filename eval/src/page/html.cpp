#include "page/html.h"

#include "dl4cpp/data/image.h"
#include "page/assets.h"

namespace dl4cpp::eval {
namespace {

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (size_t i = 0; i < bytes.size(); i += 3) {
    const size_t count = std::min<size_t>(3, bytes.size() - i);
    uint32_t bits = 0;
    for (size_t j = 0; j < count; ++j) bits |= static_cast<uint8_t>(bytes[i + j]) << (16 - 8 * j);
    for (size_t j = 0; j < 4; ++j) text += j <= count ? kDigits[bits >> (18 - 6 * j) & 63] : '=';
  }
  return text;
}

}  // namespace

void Html::append(const std::string& text) {
  for (const char c : text) {
    const bool special = c == '<' || c == '>' || c == '&' || c == '"' || c == '\'' || c == '\0';
    markup_ += special ? str("&#", static_cast<int>(c), ';') : std::string(1, c);
  }
}

Html card(const std::string& title, const std::string& note, const Html& body) {
  if (body.empty()) return {};
  Html html("<section class=card><h3>", title, "</h3>");
  if (!note.empty()) html.add("<p class=note>", note, "</p>");
  return html.add(body, "</section>\n");
}

Html columns(const Html& cards) { return cards.empty() ? Html() : Html("<div class=columns>", cards, "</div>\n"); }

Html tableOf(const Table& table, bool sorts) {
  if (table.rows.empty()) return {};
  const auto style = [&](size_t column) { return column < table.nameColumns ? " class=name>" : ">"; };
  Html html("<div class=scroll><table class=figures><thead><tr>");
  for (size_t i = 0; i < table.header.size(); ++i) {
    html.add("<th", style(i), sorts ? "<button>" : "", table.header[i], sorts ? "</button></th>" : "</th>");
  }
  html.add("</tr></thead><tbody>");
  for (const auto& row : table.rows) {
    html.add("\n<tr>");
    for (size_t i = 0; i < row.size(); ++i) html.add("<td", style(i), row[i], "</td>");
    html.add("</tr>");
  }
  return html.add("</tbody></table></div>");
}

Html imageOf(const nd::Tensor& image) {
  return Html("<img alt='' src='data:image/png;base64,", base64(data::encodePng(image)), "'>");
}

std::string pageOf(const std::string& title, const std::vector<std::pair<std::string, std::string>>& facts,
                   const Html& body, bool reloads) {
  Html page(kHead, reloads ? "<meta http-equiv=refresh content=5>" : "", "<title>", title, "</title>\n<style>", kStyle,
            "</style></head><body><main>\n<header><p>dl4cpp</p><h1>", title, "</h1><dl class=facts>");
  for (const auto& [name, value] : facts) page.add("<div><dt>", name, "</dt><dd>", value, "</dd></div>");
  return page.add("</dl></header>\n", body, "</main><script>", kScript, "</script></body></html>\n").markup();
}

}  // namespace dl4cpp::eval
