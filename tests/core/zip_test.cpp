#include "dl4cpp/core/internal/zip.h"

#include <gmock/gmock.h>

#include "support/errors.h"
#include "support/scratch.h"

namespace dl4cpp::test {
namespace {

using testing::HasSubstr;

TEST(Zip, EntriesReadBackInOrder) {
  const Scratch scratch;
  const std::string large(200'000, '\0');
  writeZip(scratch / "a.zip", {{"z.bin", large}, {"folder/", ""}, {"folder/é.txt", ""}});
  const ZipReader archive(scratch / "a.zip");
  EXPECT_THAT(archive.names(), testing::ElementsAre("z.bin", "folder/é.txt"));
  EXPECT_EQ(archive.read("z.bin"), large);
  EXPECT_EQ(archive.read("folder/é.txt"), "");
  EXPECT_THAT(errorOf([&] { archive.read("z.bin", 1000); }), HasSubstr("200000 bytes are over the limit of 1000"));
  EXPECT_THAT(errorOf([&] { archive.read("y.bin"); }), HasSubstr("a.zip: unknown entry \"y.bin\""));
}

TEST(Zip, DamageIsReported) {
  const Scratch scratch;
  writeZip(scratch / "a.zip", {{"note", "some content"}});
  std::string bytes = readFile(scratch / "a.zip");
  const auto cut = scratch.write("cut.zip", bytes.substr(0, bytes.size() - 10));
  EXPECT_THAT(errorOf([&] { ZipReader{cut}; }), HasSubstr("cut.zip: is not a zip archive, or is damaged"));

  bytes[bytes.find("content")] = 'C';
  const ZipReader changed(scratch.write("changed.zip", bytes));
  EXPECT_THAT(errorOf([&] { changed.read("note"); }), HasSubstr("entry \"note\" cannot be read (CRC error)"));
}

TEST(Zip, AFailedWriteLeavesTheOldFile) {
  const Scratch scratch;
  const auto path = scratch.write("a.zip", "old");
  EXPECT_THAT(errorOf<IoError>([&] { writeZip(path, {{"twice", "1"}, {"twice", "2"}}); }), HasSubstr("\"twice\""));
  EXPECT_EQ(readFile(path), "old");
}

}  // namespace
}  // namespace dl4cpp::test
