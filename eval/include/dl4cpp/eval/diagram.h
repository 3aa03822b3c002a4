#pragma once

#include <string>
#include <vector>

namespace dl4cpp::eval {

/// A network as it is drawn: a column of boxes. A box that reads the one above is joined to it directly, and any other
/// connection runs down a lane at the side.
struct Diagram {
  struct Box {
    std::string name;
    std::string type;
    std::string output;
    std::vector<size_t> inputs;      ///< These are the numbers of other boxes.
    std::vector<std::string> parts;  ///< A block names the layers in it.
  };

  /// The way from one box to those that read it.
  struct Route {
    size_t source = 0;
    std::vector<size_t> readers;
    size_t top = 0;
    size_t bottom = 0;
    size_t lane = 0;  ///< Lane 0 is next to the boxes.
  };

  /// Gives a route for each box that is read by another than the next. Those that overlap have different lanes.
  std::vector<Route> routes() const;

  struct Margin {
    std::string beside;
    std::string below;
  };

  /// Draws the lanes at each box as text of one width. It is empty for a chain, or for more than eight lanes.
  std::vector<Margin> margins() const;

  std::vector<Box> boxes;
};

}  // namespace dl4cpp::eval
