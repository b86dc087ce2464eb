#include <gtest/gtest.h>

#include <cstdlib>
#include <optional>
#include <tickwork/error.hpp>
#include <tickwork/time_zone.hpp>

#include "shared_vectors.hpp"

namespace tickwork {
namespace {

LocalTime wall_clock(const std::string& text) { return LocalTime{vectors::instant(text + "Z").time_since_epoch()}; }

TEST(TimeZone, TellsUniqueSkippedAndRepeatedTimesApart) {
  const TimeZone berlin{"Europe/Berlin"};
  const auto expect = [&](const std::string& local, LocalLookup::Kind kind, const char* first, const char* second) {
    const LocalLookup found = berlin.lookup(wall_clock(local));
    EXPECT_EQ(found.kind, kind) << local;
    EXPECT_EQ(format_time(found.first), first);
    EXPECT_EQ(format_time(found.second), second);
    EXPECT_EQ(berlin.from_local(wall_clock(local)), found.first);
  };
  using enum LocalLookup::Kind;
  expect("2027-03-28T01:59:59.25", unique, "2027-03-28T00:59:59.250Z", "2027-03-28T00:59:59.250Z");
  expect("2027-03-28T02:00:00", skipped, "2027-03-28T01:00:00Z", "2027-03-28T01:00:00Z");
  expect("2027-03-28T02:59:59.5", skipped, "2027-03-28T01:00:00Z", "2027-03-28T01:00:00Z");
  expect("2027-03-28T03:00:00", unique, "2027-03-28T01:00:00Z", "2027-03-28T01:00:00Z");
  expect("2027-10-31T02:00:00", repeated, "2027-10-31T00:00:00Z", "2027-10-31T01:00:00Z");
  expect("2027-10-31T03:00:00", unique, "2027-10-31T02:00:00Z", "2027-10-31T02:00:00Z");
}

TEST(TimeZone, OffsetsAreTheDatabasesFromYear1To9999) {
  for (const char* name : {"America/New_York", "Australia/Lord_Howe", "Africa/Casablanca", "Asia/Kolkata", "UTC"}) {
    const TimeZone zone{name};
    absl::TimeZone reference;
    ASSERT_TRUE(absl::LoadTimeZone(name, &reference));
    for (TimePoint time = earliest_time; time < latest_time; time += std::chrono::hours{24 * 151 + 7}) {
      const int offset = reference.At(absl::FromUnixMicros(time.time_since_epoch().count())).offset;
      ASSERT_EQ(zone.offset(time).count(), offset) << name << ' ' << format_time(time);
      const LocalLookup back = zone.lookup(zone.to_local(time));
      ASSERT_TRUE(back.first == time || back.second == time) << name << ' ' << format_time(time);
    }
  }
}

TEST(TimeZone, RefusesWhatIsNoIanaName) {
  for (const char* name : {"Europe/Berlim", "Europe", "../zoneinfo/UTC", "/usr/share/zoneinfo/UTC", "localtime",
                           "Europe/../UTC", "Europe//Berlin", "file:UTC", "Fixed/UTC+01:00:00", "+02:00", " UTC"}) {
    try {
      ADD_FAILURE() << "loaded " << TimeZone{name}.name();
    } catch (const InvalidArgument& error) {
      EXPECT_NE(std::string{error.what()}.find(name), std::string::npos) << error.what();
    }
  }
}

/// Puts the environment's zone variables back after the test.
class MachineZone : public ::testing::Test {
 protected:
  void set(const char* variable, const std::string& value) {
    const char* old = std::getenv(variable);
    saved_.try_emplace(variable, old ? std::optional<std::string>{old} : std::nullopt);
    setenv(variable, value.c_str(), 1);
  }
  void TearDown() override {
    for (const auto& [variable, value] : saved_) {
      value ? setenv(variable.c_str(), value->c_str(), 1) : unsetenv(variable.c_str());
    }
  }

 private:
  std::map<std::string, std::optional<std::string>> saved_;
};

TEST_F(MachineZone, IsResolvedToItsName) {
  for (const char* value : {"Asia/Tokyo", ":Asia/Tokyo", ":/usr/share/zoneinfo/Asia/Tokyo"}) {
    set("TZ", value);
    EXPECT_EQ(TimeZone{}.name(), "Asia/Tokyo");
    EXPECT_FALSE(TimeZone{""}.given());
    EXPECT_EQ(TimeZone{}, TimeZone::resolved("Asia/Tokyo"));
  }
  EXPECT_TRUE(TimeZone{"Asia/Tokyo"}.given());
  set("TZ", "");
  EXPECT_EQ(TimeZone{}.name(), "UTC");
}

TEST_F(MachineZone, IsRecognisedInACopiedFile) {
  const std::string copy = ::testing::TempDir() + "tickwork-localtime-" + std::to_string(getpid());
  std::filesystem::copy_file("/usr/share/zoneinfo/Asia/Tokyo", copy);
  set("TZ", copy);
  EXPECT_EQ(TimeZone{}.offset(vectors::instant("2027-01-01T00:00:00Z")), std::chrono::hours{9});
  std::filesystem::remove(copy);
  EXPECT_THROW(TimeZone{}, InvalidArgument);
}

TEST_F(MachineZone, IsRecognisedWhenMountedOverUtc) {
  const std::filesystem::path root = ::testing::TempDir() + "tickwork-mount-" + std::to_string(getpid());
  std::filesystem::create_directories(root / "zoneinfo/Etc");
  std::filesystem::copy_file("/usr/share/zoneinfo/Asia/Tokyo", root / "zoneinfo/Etc/UTC");
  set("TZ", root / "zoneinfo/Etc/UTC");
  EXPECT_EQ(TimeZone{}.offset(vectors::instant("2027-01-01T00:00:00Z")), std::chrono::hours{9});
  std::filesystem::remove_all(root);
  set("TZ", "/usr/share/zoneinfo/Etc/UTC");
  EXPECT_EQ(TimeZone{}.name(), "Etc/UTC");
}

TEST_F(MachineZone, NeverFallsBackToUtc) {
  set("TZ", "CET-1CEST,M3.5.0,M10.5.0/3");
  EXPECT_THROW(TimeZone{}, InvalidArgument);
}

TEST_F(MachineZone, UtcNeedsNoDatabase) {
  set("TZDIR", "/nonexistent");
  EXPECT_EQ(TimeZone{"Etc/UTC"}.offset(latest_time).count(), 0);
  EXPECT_EQ(TimeZone::utc().name(), "UTC");
  EXPECT_THROW(TimeZone{"Nowhere/Land"}, InvalidArgument);
}

}  // namespace
}  // namespace tickwork
