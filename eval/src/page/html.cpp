#include "page/html.h"

namespace dl4cpp::eval {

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

Html tableOf(const Table& table) {
  if (table.rows.empty()) return {};
  const auto style = [&](size_t column) { return column < table.nameColumns ? " class=name>" : ">"; };
  Html html("<div class=scroll><table class=figures><thead><tr>");
  for (size_t i = 0; i < table.header.size(); ++i) {
    html.add("<th", style(i), "<button>", table.header[i], "</button></th>");
  }
  html.add("</tr></thead><tbody>");
  for (const auto& row : table.rows) {
    html.add("\n<tr>");
    for (size_t i = 0; i < row.size(); ++i) html.add("<td", style(i), row[i], "</td>");
    html.add("</tr>");
  }
  return html.add("</tbody></table></div>");
}

}  // namespace dl4cpp::eval
