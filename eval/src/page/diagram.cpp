#include "dl4cpp/eval/diagram.h"

#include <algorithm>
#include <map>

#include "page/sections.h"
#include "report/format.h"

namespace dl4cpp::eval {
namespace {

constexpr size_t kMaxTextLanes = 8;
constexpr size_t kMaxBoxes = 200;

size_t laneCount(const std::vector<Diagram::Route>& routes) {
  return routes.empty() ? 0 : std::ranges::max(routes, {}, &Diagram::Route::lane).lane + 1;
}

bool reads(const Diagram::Box& box, size_t source) { return std::ranges::count(box.inputs, source) > 0; }

}  // namespace

std::vector<Diagram::Route> Diagram::routes() const {
  std::map<size_t, Route> bySource;
  for (size_t box = 0; box < boxes.size(); ++box) {
    for (const size_t source : boxes[box].inputs) {
      if (source + 1 == box) continue;
      Route& route = bySource.try_emplace(source, Route{source, {}, source, source}).first->second;
      route.readers.push_back(box);
      route.top = std::min(route.top, box);
      route.bottom = std::max(route.bottom, box);
    }
  }
  std::vector<Route> all;
  for (auto& entry : bySource) all.push_back(std::move(entry.second));
  std::ranges::stable_sort(all, {}, &Route::top);
  std::vector<size_t> ends;  // Each lane is taken down to this box.
  for (Route& route : all) {
    route.lane = std::ranges::find_if(ends, [&](size_t end) { return end < route.top; }) - ends.begin();
    ends.resize(std::max(ends.size(), route.lane + 1));
    ends[route.lane] = route.bottom;
  }
  return all;
}

std::vector<Diagram::Margin> Diagram::margins() const {
  const std::vector<Route> all = routes();
  const size_t lanes = laneCount(all);
  if (lanes == 0 || lanes > kMaxTextLanes) return std::vector<Margin>(boxes.size());

  // Column 0 has the arrowheads, and the lanes follow it outward.
  std::vector cells(boxes.size(), std::vector<std::string_view>(lanes + 1, " "));
  const auto join = [&](const Route& route, size_t box, std::string_view tip) {
    cells[box][route.lane + 1] = box == route.top ? "┌" : box == route.bottom ? "└" : "├";
    for (size_t column = 0; column <= route.lane; ++column) {
      if (cells[box][column] == " ") cells[box][column] = "─";
    }
    if (!tip.empty()) cells[box][0] = tip;
  };
  for (const Route& route : all) {
    for (size_t box = route.top; box <= route.bottom; ++box) cells[box][route.lane + 1] = "│";
    join(route, route.source, "");
    for (const size_t reader : route.readers) join(route, reader, ">");
  }
  std::vector<Margin> margins(boxes.size(), {" ", " "});
  for (size_t box = 0; box < boxes.size(); ++box) {
    for (const std::string_view cell : cells[box]) {
      margins[box].beside.insert(0, cell);
      margins[box].below.insert(0, cell == "│" || cell == "┌" || cell == "├" ? "│" : " ");
    }
  }
  return margins;
}

Html diagramCard(const Diagram& diagram) {
  const std::vector<Diagram::Box>& boxes = diagram.boxes;
  if (boxes.empty() || boxes.size() > kMaxBoxes) return {};
  constexpr size_t kPitch = 58;
  constexpr size_t kHeight = 42;
  constexpr size_t kWidth = 300;
  constexpr size_t kLane = 12;
  const std::vector<Diagram::Route> routes = diagram.routes();
  const size_t left = (laneCount(routes) + 1) * kLane;

  Html svg;
  for (const Diagram::Route& route : routes) {
    for (const size_t reader : route.readers) {
      svg.add("<path class=edge d='M", left, " ", route.source * kPitch + kHeight - 10, "H",
              left - (route.lane + 1) * kLane - 6, "V", reader * kPitch + 10, "H", left, "m-5 -3l5 3l-5 3'/>");
    }
  }
  for (size_t i = 0; i < boxes.size(); ++i) {
    const Diagram::Box& box = boxes[i];
    const size_t top = i * kPitch;
    if (i > 0 && reads(box, i - 1)) {
      svg.add("<path class=edge d='M", left + kWidth / 2, " ", top - (kPitch - kHeight), "V", top,
              "m-3 -5l3 5l3 -5'/>");
    }
    const std::string detail = box.parts.empty() ? box.type : str(box.type, ": ", dl4cpp::join(box.parts));
    svg.add("<g transform='translate(", left, " ", top, ")'><title>", str(box.name, '\n', detail), "</title><rect",
            box.parts.empty() ? "" : " class=block", " width=", kWidth, " height=", kHeight, " rx=7 /><text x=10 y=17>",
            printable(box.name, 26), "</text><text class=soft x=", kWidth - 10, " y=17 text-anchor=end>",
            printable(box.output, 14), "</text><text class=soft x=10 y=33>", printable(detail, 46), "</text></g>");
  }
  return Html(
      "<div class='card scroll'><svg class=diagram role=img aria-label='The layers and their connections' viewBox='-1 "
      "-1 ",
      left + kWidth + 2, " ", boxes.size() * kPitch - (kPitch - kHeight) + 2, "' width=", left + kWidth + 2, ">", svg,
      "</svg></div>");
}

}  // namespace dl4cpp::eval
