#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>

namespace dl4cpp {

/// Where in the user's input something is. Each field is empty, or 0, where it is unknown.
struct Place {
  std::filesystem::path file;  ///< Input that is not a file has a name such as `<yaml>` or `<rows>`.
  int64_t line = 0;            ///< Counted from 1. For examples in memory, this is the example's number.
  int64_t column = 0;          ///< Counted from 1.
  std::string name;            ///< The config key, table column or layer concerned.
};

/// `lenet.yaml:9:36`, or as much of that as is known.
std::string toString(const Place& place);

/// The base of every exception that dl4cpp throws. `what()` gives the place, the cause and the remedy.
class Error : public std::runtime_error {
 public:
  /// Each kind but `Other` has a class of its own below.
  enum class Kind : uint8_t { Other, Input, Unsupported, Io, Numeric };

  explicit Error(const std::string& message) : Error({}, message) {}
  Error(Place place, const std::string& message);

  virtual Kind kind() const { return Kind::Other; }
  const Place& place() const { return details_->place; }
  /// The text of `what()` without the place in front.
  const std::string& message() const { return details_->message; }

  // A handler that knows more than the thrower did calls these and rethrows, which keeps the error's class.

  /// Sets the place, unless one in the same file is known. A place in another file, such as an entry of an archive,
  /// moves into the message.
  void locate(const Place& place);
  /// Puts `context` and a colon before the message, as in `layer "conv2": ...`.
  void addContext(const std::string& context);

 private:
  struct Details {
    Place place;
    std::string message;
  };

  std::shared_ptr<const Details> details_;  // It is shared so that copying an exception cannot throw.
};

/// Something the caller supplied is wrong or missing: an argument, a shape, a config or a file.
class InputError : public Error {
 public:
  using Error::Error;
  Kind kind() const override { return Kind::Input; }
};

/// The input is well formed but asks for something that dl4cpp does not have.
class UnsupportedError : public InputError {
 public:
  using InputError::InputError;
  Kind kind() const override { return Kind::Unsupported; }
};

/// The system failed a read or a write, as on a full disk.
class IoError : public Error {
 public:
  using Error::Error;
  Kind kind() const override { return Kind::Io; }
};

/// A computation stopped being finite.
class NumericError : public Error {
 public:
  using Error::Error;
  Kind kind() const override { return Kind::Numeric; }
};

}  // namespace dl4cpp
