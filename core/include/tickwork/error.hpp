#pragma once

#include <exception>
#include <stdexcept>
#include <string>

namespace tickwork {

/// The base of every exception that Tickwork throws. The message names the key, field or file at fault.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A value that cannot be used: a bad expression, zone, key, duration or option. Nothing was changed.
class InvalidArgument : public Error {
 public:
  using Error::Error;
};

/// The job, trigger, calendar, limit or firing that a call needs does not exist. Nothing was changed.
class NotFound : public Error {
 public:
  using Error::Error;
};

/// The key or name is taken. Nothing was changed.
class AlreadyExists : public Error {
 public:
  using Error::Error;
};

/// The store could not be opened, read or written. Unless it is an OutcomeUnknown, nothing was changed.
class StoreError : public Error {
 public:
  using Error::Error;
};

/// The store is locked, full or out of reach for now. Nothing was changed, and the call can be repeated.
class StoreUnavailable : public StoreError {
 public:
  using StoreError::StoreError;
};

/// The change may or may not have been stored. The call is safe to repeat.
class OutcomeUnknown : public StoreError {
 public:
  using StoreError::StoreError;
};

/// A stored record cannot be understood. It is left as it is.
class UnreadableRecord : public Error {
 public:
  using Error::Error;
};

/// The text of any exception, including one that is not a std::exception.
std::string describe_exception(const std::exception_ptr& exception);

}  // namespace tickwork
