#pragma once

#include "page/html.h"

namespace dl4cpp::eval {

/// As many series as can be told apart by colour.
inline constexpr int64_t kMaxSeries = 10;

struct Series {
  enum class Style : uint8_t {
    Line,
    MarkedLine,
    Dots,
    Bars,   ///< At evenly spaced x.
    Band,   ///< The points outline an area, which has the colour of the next series.
    Guide,  ///< A dashed line that shows the ideal, or chance.
  };

  Style style = Style::Line;
  std::vector<std::pair<double, double>> points;  ///< Those that are not finite are left out.
  std::string name;                               ///< For the legend, if any.
  std::string figure;                             ///< Follows the name.
};

struct Plot {
  std::string xLabel;
  std::string yLabel;
  std::vector<Series> series;
};

/// An SVG with its legend, or nothing where only guides have points. The axes cover the points, guides included.
Html draw(Plot plot);

}  // namespace dl4cpp::eval
