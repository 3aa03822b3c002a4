#pragma once

#include <concepts>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "dl4cpp/data/config.h"
#include "dl4cpp/data/model_hints.h"

// Raw examples, in files or in memory. Those in memory give exactly what the same data give in a file. Their errors
// and provenance have `<rows>`, `<images>` or `<text>` as the file, and the example's number from 1 as the line.
namespace dl4cpp::data {

/// A number, a UTF-8 text, or a missing value. Text is read as in a file, so "3800" is a number where one is expected.
class Cell {
 public:
  using Value = std::variant<std::monostate, int64_t, double, std::string>;

  /// These make a missing value, as NaN and empty text do.
  Cell() = default;
  Cell(std::nullopt_t) {}

  template <std::integral T>
  Cell(T number) : value_(static_cast<int64_t>(number)) {}
  template <std::floating_point T>
  Cell(T number) : value_(static_cast<double>(number)) {}
  Cell(char) = delete;  // It could be meant as a letter or as a number.
  Cell(std::string text) : value_(std::move(text)) {}
  Cell(std::string_view text) : value_(std::string(text)) {}
  Cell(const char* text) : value_(std::string(text)) {}
  template <class T>
  Cell(const std::optional<T>& value) : Cell(value ? Cell(*value) : Cell()) {}

  const Value& value() const { return value_; }

 private:
  Value value_;
};

/// Cells under the names of their columns, in any order. A row needs each column that the model reads, and may have
/// others. Labels are cells too.
using Row = Named<Cell>;
/// The rows of a table, as in `Rows{{{"island", "Dream"}, {"mass", 3800}}}`.
using Rows = std::vector<Row>;

/// One image, given either as `pixels` or `encoded`. It is converted and resized as an image file is.
struct Image {
  /// These are grey, RGB or RGBA values in whole numbers from 0 to 255, of any dtype. Grey may be [height, width].
  nd::Tensor pixels;
  Layout layout = Layout::ChannelsFirst;  ///< This is the layout of `pixels`.
  std::string encoded;                    ///< These are the bytes of an image file.
  std::string label;                      ///< This is the name of the image's class, which only evaluation needs.
};
using Images = std::vector<Image>;

/// A UTF-8 text for a model of characters. Each character is the label of the one before it.
struct Text {
  std::string text;
};

/// Any raw data that a model can read. Each kind converts to it.
class Examples {
 public:
  using Value = std::variant<std::filesystem::path, std::shared_ptr<const Source>, Rows, Images, Text>;

  /// The format of a file or folder is told from its content.
  template <std::convertible_to<std::filesystem::path> Path>
  Examples(const Path& path) : value_(std::in_place_type<std::filesystem::path>, path) {}
  template <std::derived_from<Source> Kind>
  Examples(Kind source) : Examples(std::make_shared<const Kind>(std::move(source))) {}
  template <std::derived_from<Source> Kind>
  Examples(std::shared_ptr<Kind> source) : value_(std::shared_ptr<const Source>(std::move(source))) {}
  Examples(Rows rows) : value_(std::move(rows)) {}
  Examples(Images images) : value_(std::move(images)) {}
  Examples(Image image) : value_(Images{std::move(image)}) {}
  Examples(Text text) : value_(std::move(text)) {}

  const Value& value() const { return value_; }

 private:
  Value value_;
};

}  // namespace dl4cpp::data
