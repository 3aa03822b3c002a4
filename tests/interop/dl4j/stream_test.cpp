#include "dl4j/stream.h"

#include <gtest/gtest.h>

namespace dl4cpp::interop::dl4j {
namespace {

TEST(Dl4jStream, ReadsBigEndianNumbersAndStopsAtTheEnd) {
  const std::string bytes{0, 0, 1, 2, 0};
  Stream stream("entry", bytes);
  EXPECT_EQ(stream.int32(), 258);
  EXPECT_THROW(stream.int32(), InputError);
}

}  // namespace
}  // namespace dl4cpp::interop::dl4j
