#include "dl4cpp/core/file.h"

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>

#include "support/errors.h"
#include "support/scratch.h"

namespace dl4cpp {
namespace {

namespace fs = std::filesystem;
using test::errorOf;
using testing::HasSubstr;

TEST(File, ReadingNamesTheProblem) {
  const test::Scratch folder;
  const fs::path file = folder.write("iris.csv", std::string(100000, 'x'));
  EXPECT_EQ(readFile(file, 100000).size(), 100000);
  EXPECT_EQ(readFileStart(file, 3), "xxx");
  EXPECT_THAT(errorOf([&] { readFile(file, 99999); }), HasSubstr("limit of 99999 bytes"));
  EXPECT_THAT(errorOf([&] { readFile(folder / "irsi.csv"); }), HasSubstr("no such file. Did you mean \"iris.csv\"?"));
  EXPECT_THAT(errorOf([&] { readFile(folder.path()); }), HasSubstr("is a folder"));
}

TEST(File, AFailedWriteLeavesTheOldFileAndNothingElse) {
  const test::Scratch folder;
  const fs::path file = folder.write("model", "old");

  // A size limit fails a write part of the way through, as a full disk does.
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{1000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const std::string message = errorOf<IoError>([&] { writeFile(file, std::string(5000, 'x')); });
  setrlimit(RLIMIT_FSIZE, &usual);
  std::ignore = std::signal(SIGXFSZ, handler);

  EXPECT_THAT(message, HasSubstr("cannot write " + file.string()));
  EXPECT_EQ(readFile(file), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

TEST(File, ReplacingKeepsLinksAndPermissions) {
  const test::Scratch folder;
  const fs::path file = folder.write("real", "old");
  fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(file, folder / "link");
  writeFile(folder / "link", "new");
  EXPECT_EQ(readFile(file), "new");
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

}  // namespace
}  // namespace dl4cpp
