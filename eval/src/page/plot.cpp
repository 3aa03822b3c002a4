#include "page/plot.h"

#include <algorithm>
#include <cmath>

#include "report/format.h"

namespace dl4cpp::eval {
namespace {

using Point = std::pair<double, double>;
using Style = Series::Style;

constexpr int64_t kWidth = 400;
constexpr int64_t kHeight = 290;
constexpr int64_t kLeft = 58;
constexpr int64_t kRight = kWidth - 16;
constexpr int64_t kTop = 10;
constexpr int64_t kBottom = kHeight - 42;
constexpr double kLargestValue = 1e150;
constexpr double kSmallestVisibleMove = 0.4;

/// A range that ends on round numbers, laid between two pixels.
class Axis {
 public:
  Axis(const std::vector<double>& values, double start, double end) : start_(start), end_(end) {
    auto [low, high] = std::ranges::minmax(values);
    const bool whole = std::ranges::all_of(values, [](double value) { return value == std::floor(value); });
    if (high - low <= 1e-9 * std::abs(high) + 1 / kLargestValue) {
      const double margin = whole && std::abs(high) < 10 ? 1 : std::max(std::abs(high) / 10, 1 / kLargestValue);
      low -= margin;
      high += margin;
    }
    const double rough = (high - low) / 6;
    const double power = std::pow(10, std::floor(std::log10(rough)));
    step_ = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : rough > power ? 2 : 1);
    if (whole && (low != 0 || high > 1)) step_ = std::max(step_, 1.0);
    first_ = std::floor(low / step_ + 1e-9);
    steps_ = std::ceil(high / step_ - 1e-9) - first_;
  }

  double pixel(double value) const { return start_ + (value / step_ - first_) / steps_ * (end_ - start_); }

  std::vector<double> ticks() const {
    std::vector<double> values;
    for (int i = 0; i <= steps_; ++i) values.push_back((first_ + i) * step_);
    return values;
  }

  std::string label(double tick) const {
    if (step_ >= 1e9) return amountText(tick / 1e9, 9) + "e9";
    if (step_ >= 1e6) return amountText(tick / 1e6, 9) + "M";
    if (step_ >= 1e4) return amountText(tick / 1e3, 9) + "k";
    return amountText(tick, 9);
  }

 private:
  double start_;
  double end_;
  double step_;
  double first_;  ///< In steps from 0.
  double steps_;
};

std::string pixels(double value) { return fixed(value, 1); }

Html grid(const Plot& plot, const Axis& x, const Axis& y) {
  Html svg;
  for (const double tick : x.ticks()) {
    const std::string at = pixels(x.pixel(tick));
    svg.add("<path class=grid d='M", at, " ", kTop, "V", kBottom, "'/><text class=x x='", at, "' y='", kBottom + 16,
            "'>", tick == 0 ? std::string("0") : x.label(tick), "</text>");
  }
  for (const double tick : y.ticks()) {
    const std::string at = pixels(y.pixel(tick));
    svg.add("<path class=grid d='M", kLeft, " ", at, "H", kRight, "'/><text class=y x='", kLeft - 6, "' y='", at, "'>",
            tick == 0 ? std::string("0") : y.label(tick), "</text>");
  }
  return svg.add("<text class=label x='", (kLeft + kRight) / 2, "' y='", kHeight - 6, "'>", plot.xLabel,
                 "</text><text class=label transform='translate(12 ", (kTop + kBottom) / 2, ") rotate(-90)'>",
                 plot.yLabel, "</text>");
}

/// These three take points in pixels, and give an SVG path.
std::string linePath(const std::vector<Point>& points) {
  std::string path;
  const Point* drawn = nullptr;
  for (const Point& point : points) {
    const auto [x, y] = point;
    const bool close = drawn && std::hypot(x - drawn->first, y - drawn->second) < kSmallestVisibleMove;
    if (close && &point != &points.back()) continue;
    path += str(drawn ? 'L' : 'M', pixels(x), ' ', pixels(y));
    drawn = &point;
  }
  return path;
}

std::string dotsPath(const std::vector<Point>& points) {
  std::string path;
  for (const auto& [x, y] : points) path += str('M', pixels(x), ' ', pixels(y), "h0");
  return path;
}

std::string barsPath(const std::vector<Point>& points, double base) {
  const double width = points.size() > 1 ? 0.9 * (points[1].first - points[0].first) : 20;
  std::string path;
  for (const auto& [x, y] : points) {
    path += str('M', pixels(x - width / 2), ' ', pixels(base), 'V', pixels(y), 'h', pixels(width), 'V', pixels(base));
  }
  return path;
}

Html marks(const Series& series, const Axis& x, const Axis& y) {
  std::vector<Point> points;
  for (const Point& point : series.points) points.emplace_back(x.pixel(point.first), y.pixel(point.second));
  const auto path = [](const char* style, const std::string& d) {
    return Html("<path class=", style, " d='", d, "'/>");
  };
  switch (series.style) {
    case Style::Guide:
      return path("guide", linePath(points));
    case Style::Band:
      return points.empty() ? Html() : path("band", linePath(points) + 'Z');
    case Style::Dots:
      return path("dots", dotsPath(points));
    case Style::Bars:
      return path("bars", barsPath(points, y.pixel(0)));
    case Style::MarkedLine:
      return path("line", linePath(points)).add(path("marks", dotsPath(points)));
    default:
      return path("line", linePath(points));
  }
}

}  // namespace

Html draw(Plot plot) {
  std::vector<double> xs;
  std::vector<double> ys;
  bool anyData = false;
  for (Series& series : plot.series) {
    std::erase_if(series.points,
                  [](const Point& p) { return !(std::abs(p.first) + std::abs(p.second) < kLargestValue); });
    for (const auto& [x, y] : series.points) {
      xs.push_back(x);
      ys.push_back(y);
      if (series.style == Style::Bars) ys.push_back(0);
      if (series.style != Style::Guide) anyData = true;
    }
  }
  if (!anyData) return {};

  const Axis x(xs, kLeft, kRight);
  const Axis y(ys, kBottom, kTop);
  Html svg("<svg class=plot viewBox='0 0 ", kWidth, " ", kHeight, "' role=img aria-label='", plot.yLabel, " against ",
           plot.xLabel, "'>", grid(plot, x, y));
  Html legend;
  int64_t colour = 0;
  for (const Series& series : plot.series) {
    svg.add("\n<g class=c", colour, ">", series.name.empty() ? Html() : Html("<title>", series.name, "</title>"),
            marks(series, x, y), "</g>");
    if (!series.name.empty()) {
      legend.add("<li><i class=c", colour, "></i><span>", series.name, "</span><b>", series.figure, "</b></li>");
    }
    if (series.style != Style::Guide && series.style != Style::Band) colour = (colour + 1) % kMaxSeries;
  }
  return svg.add("</svg><ul class=legend>", legend, "</ul>");
}

}  // namespace dl4cpp::eval
