#include <cxxabi.h>

#include <boost/core/demangle.hpp>
#include <tickwork/error.hpp>

namespace tickwork {

std::string describe_exception(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const std::exception& error) {
    return error.what();
  } catch (const std::string& text) {
    return text;
  } catch (const char* text) {
    return text ? text : "a null pointer was thrown";
  } catch (...) {
    return "an exception of type " + boost::core::demangle(abi::__cxa_current_exception_type()->name());
  }
}

}  // namespace tickwork
