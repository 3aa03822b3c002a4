#pragma once

#include <stdexcept>

namespace dl4cpp {

/// The base of every exception that dl4cpp throws. A message says where, what, and how to mend it.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Something the caller supplied is wrong or missing: an argument, a shape, a config or a file.
class InputError : public Error {
 public:
  using Error::Error;
};

/// The input is well formed but asks for something that dl4cpp does not have.
class UnsupportedError : public InputError {
 public:
  using InputError::InputError;
};

/// The system failed a read or a write, as on a full disk.
class IoError : public Error {
 public:
  using Error::Error;
};

/// A computation stopped being finite.
class NumericError : public Error {
 public:
  using Error::Error;
};

}  // namespace dl4cpp
